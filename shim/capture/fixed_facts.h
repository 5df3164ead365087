/* What `cudiag run` will need to know of this process once it is dead. */
#pragma once

/* Writes it into the region, if there is a black box. Needs the arena. */
void fixed_facts_write(void);
