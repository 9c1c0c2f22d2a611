#include "lib/backend/table.h"

weir_backend weir_driver;
