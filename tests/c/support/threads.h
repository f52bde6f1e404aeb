/* Counting the threads of the process. */
#ifndef PL_TESTS_THREADS_H
#define PL_TESTS_THREADS_H

/* The count to compare later ones with. It includes any thread that a sanitizer needs. */
int count_threads(void);

/* Fails the test unless the process has this many, once those that are ending have gone. */
void expect_threads(int count);

#endif
