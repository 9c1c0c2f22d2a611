/* Prints its process id, and counts SIGUSR1 until SIGUSR2 comes. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(void)
{
    sigset_t both;
    unsigned count = 0;
    sigemptyset(&both);
    sigaddset(&both, SIGUSR1);
    sigaddset(&both, SIGUSR2);
    sigprocmask(SIG_BLOCK, &both, NULL);
    printf("%d\n", (int)getpid());
    fflush(stdout);
    for (int number = 0; number != SIGUSR2; number = sigwaitinfo(&both, NULL))
        count += number == SIGUSR1;
    printf("%u signals\n", count);
    return 0;
}
