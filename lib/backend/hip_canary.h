/* hip_canary.h: HIP has no contexts, so a reset shows only in what it destroys. weir keeps one small allocation on each
 * device that it uses, and asks for its buffer id, which no later allocation at that address has. */
#pragma once

#include "lib/backend/hip_call.h"

/* Places the canary if the device has none. WEIR_ERR_STATE if the device was reset. */
weir_status weir_hip_watch(int device);

/* That, and then weir_hip_enter_unwatched. */
weir_status weir_hip_enter(int device, weir_hip_scope *scope);

/* For a call that only names a stream and is safe during captures. Only a default stream needs its device current. */
weir_status weir_hip_enter_stream(int device, const void *stream, weir_hip_scope *scope);

/* The status of one call, made on the device. */
#define WEIR_HIP_ON(device, symbol, ...)                                                                               \
    __extension__({                                                                                                    \
        weir_hip_scope call_scope;                                                                                     \
        weir_status entered = weir_hip_enter((device), &call_scope);                                                   \
        entered == WEIR_OK ? weir_hip_leave(&call_scope, WEIR_HIP(symbol, __VA_ARGS__)) : entered;                     \
    })

void weir_hip_add_canary_operations(weir_backend *backend);
