#include "lib/backend/branch.h"

#include "lib/base/status.h"

weir_status weir_branch_follow(weir_branch follower, weir_branch leader)
{
    void *event;
    WEIR_TRY(weir_driver.event_create(leader.device, &event));
    weir_status status = weir_driver.event_record(leader.device, event, leader.stream);
    if (status == WEIR_OK)
        status = weir_driver.stream_wait(follower.device, follower.stream, event);
    weir_driver.event_destroy(leader.device, event);
    return status;
}

weir_status weir_branch_join(weir_branch trunk, weir_branch side, weir_status status)
{
    if (weir_branch_follow(trunk, side) != WEIR_OK)
        WEIR_TRY(weir_driver.stream_synchronize(side.device, side.stream));
    return status;
}
