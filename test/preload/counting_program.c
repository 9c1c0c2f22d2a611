/* Prints its process id, and counts SIGRTMIN until SIGUSR2 comes. Two of an ordinary signal could merge into one. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(void)
{
    sigset_t both;
    unsigned count = 0;
    sigemptyset(&both);
    sigaddset(&both, SIGRTMIN);
    sigaddset(&both, SIGUSR2);
    sigprocmask(SIG_BLOCK, &both, NULL);
    printf("%d\n", (int)getpid());
    fflush(stdout);
    for (int number = 0; number != SIGUSR2; number = sigwaitinfo(&both, NULL))
        count += number == SIGRTMIN;
    printf("%u signals\n", count);
    return 0;
}
