/* Checks for the tests that are built against other projects, outside Bazel. They run on the host backend. */
#pragma once

#include <cstdio>
#include <cstdlib>
#include <string>

#include <weir/weir.hpp>

#define EXPECT(condition) expect((condition), #condition, __FILE__, __LINE__)

inline void expect(bool holds, const char *condition, const char *file, int line)
{
    if (!holds) {
        std::fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
        std::exit(1);
    }
}

inline std::uint64_t stat_of(const char *name)
{
    std::uint64_t value = 0;
    weir::check(weir_stat(name, &value));
    return value;
}

template <class Exception, class Body> bool throws(const char *words, Body body)
{
    try {
        body();
    } catch (const Exception &failure) {
        return std::string(failure.what()).find(words) != std::string::npos;
    }
    return false;
}

/* Two devices, so that a block's device shows which stream it was allocated on. */
inline int run_tests(void (*tests)())
try {
    weir::check(weir_init("backend=host,emulate.devices=2,device.limit=64MiB"));
    tests();
    EXPECT(stat_of("device.live_blocks") == 0);
    return 0;
} catch (const std::exception &failure) {
    std::fprintf(stderr, "%s\n", failure.what());
    return 1;
}
