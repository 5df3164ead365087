/* Hazard: a program that links ASan as a shared library, as gcc's do, refuses to start unless that library is the first
 * to be loaded, and a preload comes before it. The shim wraps nothing that ASan does, so the order is harmless. */
#pragma once

/* Undoes what got us past ASan's check. Call it before anything reads the loader's list of objects. */
void asan_restore_name(void);
