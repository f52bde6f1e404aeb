/* An empty working folder for one test. */
#ifndef PL_TESTS_SCRATCH_H
#define PL_TESTS_SCRATCH_H

void enter_scratch_folder(void);

/* Removes the folder, and returns how many files were in it. */
int leave_scratch_folder(void);

#endif
