#include "report/pseudonyms.h"

#include "base/text.h"
#include "command/heap.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_PHRASE = 255,
    SHORTEST_POINTER = 5, /* in digits: smaller numbers are flags, offsets and special handles */
    SHORTEST_NUMERIC_NAME = 6,
    UUID_PREFIX = 8 /* CUDA_VISIBLE_DEVICES may give only the start of one */
};

static const char digits[] = "0123456789";
static const char hexadecimal[] = "0123456789abcdefABCDEF";
static const char ordinary_words[] =
    "root,user,admin,ubuntu,debian,linux,localhost,node,host,gpu,cpu,cuda,nvidia,cudiag,python,conda,venv,env,torch,"
    "pytorch,jax,lib,bin,usr,opt,tmp,local,home,work,data,build,test,log,logs,main,memory,driver,kernel,rank,job,"
    "an,as,at,be,by,if,in,is,it,no,of,on,or,so,to,the,and";

struct stand_in {
    const char *text;
    size_t length;
    const char *replacement;
};

static void *pseudonyms[SECRET_COUNT];
static void *phrases;
static void *host_shapes;
static size_t longest_phrase;

static int compare_stand_ins(const void *left, const void *right)
{
    const struct stand_in *one = left;
    const struct stand_in *other = right;

    if (one->length != other->length)
        return one->length < other->length ? -1 : 1;
    return memcmp(one->text, other->text, one->length);
}

static const char *look_up(void **tree, const char *text, size_t length)
{
    struct stand_in **found = tfind(&(struct stand_in){.text = text, .length = length}, tree, compare_stand_ins);

    return found ? (*found)->replacement : NULL;
}

static const char *enter(void **tree, const char *text, const char *replacement)
{
    struct stand_in *entry = heap_resize(NULL, sizeof *entry);

    *entry = (struct stand_in){heap_share(text), strlen(text), heap_share(replacement)};
    tsearch(entry, tree, compare_stand_ins);
    return entry->replacement;
}

const char *pseudonym(enum secret kind, const char *name)
{
    static const char *const titles[SECRET_COUNT] = {"user", "host", "process", "text", "address", "ip", "uuid"};
    static int counts[SECRET_COUNT];
    const char *known = look_up(&pseudonyms[kind], name, strlen(name));

    return known ? known : enter(&pseudonyms[kind], name, text_format("%s-%d", titles[kind], ++counts[kind]));
}

void hide_phrase(const char *phrase, const char *replacement)
{
    size_t length = strlen(phrase);

    if (length == 0 || length > LONGEST_PHRASE || look_up(&phrases, phrase, length))
        return;
    enter(&phrases, phrase, replacement);
    longest_phrase = length > longest_phrase ? length : longest_phrase;
}

void hide_word(const char *word, const char *replacement)
{
    size_t length = strlen(word);
    bool is_small_number = strspn(word, digits) == length && length < SHORTEST_NUMERIC_NAME;

    if (length > 1 && !is_small_number && !text_matches(word, ordinary_words))
        hide_phrase(word, replacement);
}

/* node07 has the shape of node02. */
static void copy_shape(char shape[LONGEST_PHRASE + 1], const char *text)
{
    text_copy(shape, LONGEST_PHRASE + 1, text);
    while ((shape = strpbrk(shape, digits)))
        *shape++ = '#';
}

void hide_host(const char *name)
{
    char shape[LONGEST_PHRASE + 1];

    hide_word(name, pseudonym(HOST, name));
    copy_shape(shape, name);
    if (isalpha((unsigned char)*name) && strchr(shape, '#') && !look_up(&host_shapes, shape, strlen(shape)))
        enter(&host_shapes, shape, "");
}

static bool is_in_word(char letter)
{
    return isalnum((unsigned char)letter);
}

/* Each finder returns the replacement for what starts at `text`, and its length there, or else NULL. */

/* As ".hpc.example.org" after a host's name. One label alone is more likely a file's ending. */
static size_t domain_length(const char *text)
{
    size_t length = 0;
    int labels = 0;

    for (; text[length] == '.' && isalpha((unsigned char)text[length + 1]); labels++)
        for (length++; is_in_word(text[length]) || text[length] == '-';)
            length++;
    return labels > 1 ? length : 0;
}

static const char *find_phrase(const char *text, size_t *length)
{
    char shape[LONGEST_PHRASE + 1];

    copy_shape(shape, text);
    for (*length = strnlen(text, longest_phrase); *length > 0; --*length) {
        if (is_in_word(text[*length]))
            continue;

        const char *replacement = look_up(&phrases, text, *length);
        if (!replacement && look_up(&host_shapes, shape, *length))
            replacement = pseudonym(HOST, text_slice(text, *length));
        if (replacement) {
            *length += starts_with(replacement, "host-") ? domain_length(text + *length) : 0;
            return replacement;
        }
    }
    return NULL;
}

/* NCCL names a peer as host<port>, and the peer that matters most may have left no log. */
static const char *find_peer(const char *text, size_t *length)
{
    size_t name = 0;

    while (is_in_word(text[name]) || text[name] == '-')
        name++;
    for (*length = name; is_in_word(text[*length]) || text[*length] == '-' || text[*length] == '.';)
        ++*length;
    return name > 0 && text[*length] == '<' ? pseudonym(HOST, text_slice(text, name)) : NULL;
}

static const char *find_pointer(const char *text, size_t *length)
{
    *length = starts_with(text, "0x") ? 2 + strspn(text + 2, hexadecimal) : 0;
    return *length >= 2 + SHORTEST_POINTER ? pseudonym(ADDRESS, text_slice(text, *length)) : NULL;
}

static const char *find_uuid(const char *text, size_t *length)
{
    const size_t kind = strlen("GPU-");

    if ((!starts_with(text, "GPU-") && !starts_with(text, "MIG-")) || strspn(text + kind, hexadecimal) < UUID_PREFIX)
        return NULL;
    *length = kind + strspn(text + kind, "0123456789abcdefABCDEF-");
    return text_format("%.3s-%s", text, pseudonym(GPU_UUID, text_slice(text + kind, UUID_PREFIX)));
}

static const char *find_ip_address(const char *text, int family, size_t *length)
{
    char address[INET6_ADDRSTRLEN];
    struct in6_addr parsed;

    text_copy(address, sizeof address, text);
    *length = strspn(address, family == AF_INET ? "0123456789." : "0123456789abcdefABCDEF:");
    *length -= *length > 0 && strchr(".:", address[*length - 1]);
    address[*length] = '\0';
    if (is_in_word(text[*length]) || !strpbrk(address, digits) || inet_pton(family, address, &parsed) != 1)
        return NULL;
    return pseudonym(IP_ADDRESS, address);
}

static bool comes_after(const char *start, const char *text, const char *ending)
{
    return (size_t)(text - start) >= strlen(ending) && starts_with(text - strlen(ending), ending);
}

/* What comes before distinguishes an offset from a pointer, and a version from an IP address. */
static const char *find_secret(const char *start, const char *text, size_t *length)
{
    bool is_version = comes_after(start, text, ".") || comes_after(start, text, "-") ||
                      comes_after(start, text, "==") || comes_after(start, text, "version ");
    const char *found = find_uuid(text, length);

    found = found ? found : find_phrase(text, length);
    if (!found && !comes_after(start, text, "+"))
        found = find_pointer(text, length);
    if (!found && !is_version)
        found = find_ip_address(text, AF_INET, length);
    found = found ? found : find_ip_address(text, AF_INET6, length);
    return !found && comes_after(start, text, "peer ") ? find_peer(text, length) : found;
}

const char *with_pseudonyms(const char *text)
{
    char *result = NULL;
    size_t size = 0;

    for (const char *next = text; *next;) {
        size_t length;
        const char *found = next > text && is_in_word(next[-1]) ? NULL : find_secret(text, next, &length);

        if (!found) {
            HEAP_APPEND(result, size, *next++);
            continue;
        }
        for (; *found; found++)
            HEAP_APPEND(result, size, *found);
        next += length;
    }

    const char *copy = result ? text_slice(result, size) : "";
    free(result);
    return copy;
}
