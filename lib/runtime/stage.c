#include "lib/runtime/stage.h"

_Atomic(weir_stage) weir_current_stage;
