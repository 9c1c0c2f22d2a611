WEIR_0 {
    global: weir_*;
    local: *;
};
