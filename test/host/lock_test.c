/* A lock excludes other threads while its bias comes and goes. */
#include <criterion/criterion.h>

#include "lib/base/lock.h"

enum {
    VISITS = 8
};

static weir_lock lock;
static volatile uint64_t count;
static atomic_bool is_over;

static void require_bias(void)
{
    for (int round = 0; round < 10000; round++) {
        weir_lock_acquire(&lock);
        weir_lock_release(&lock);
    }
    if (!atomic_load(&lock.biased_to))
        cr_skip_test("this kernel has no membarrier");
}

/* Each visit ends a bias, while the owner is taking the lock as fast as it can. */
static void *visit(void *unused)
{
    for (int visits = 0; visits < VISITS; visits++) {
        for (unsigned round = 0; !atomic_load(&lock.biased_to);)
            weir_back_off(&round);
        weir_lock_acquire(&lock);
        for (int step = 0; step < 1000; step++)
            count++;
        weir_lock_release(&lock);
    }
    atomic_store(&is_over, true);
    return unused;
}

Test(lock, no_update_is_lost_while_another_thread_ends_the_bias)
{
    pthread_t visitor;
    uint64_t own = 0;
    require_bias();
    pthread_create(&visitor, NULL, visit, NULL);
    for (; !atomic_load(&is_over); own++) {
        weir_lock_acquire(&lock);
        count++;
        weir_lock_release(&lock);
    }
    pthread_join(visitor, NULL);
    cr_assert_eq(count, own + (uint64_t)VISITS * 1000);
}

static void *try_once(void *unused)
{
    if (!weir_lock_try(&lock))
        return unused;
    weir_lock_release(&lock);
    return &lock;
}

static bool another_thread_can_take_it(void)
{
    pthread_t thread;
    void *result;
    pthread_create(&thread, NULL, try_once, NULL);
    pthread_join(thread, &result);
    return result != NULL;
}

Test(lock, a_try_fails_without_waiting_while_the_owner_holds_it)
{
    require_bias();
    weir_lock_acquire(&lock);
    cr_assert_not(weir_lock_try(&lock));
    cr_assert_not(another_thread_can_take_it());
    weir_lock_release(&lock);
    cr_assert(another_thread_can_take_it());
}
