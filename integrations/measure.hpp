/* measure.hpp: the command line and the figures of the examples that set weir against a library's own allocator. */
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <future>
#include <string>

#include <weir/weir.hpp>

struct trial {
    std::string allocator;
    int size;
};

/* Reads `ALLOCATOR SIZE` from the first two arguments, or ends the program with its usage. */
inline trial read_trial(int count, char **words, const std::string &allocators, long largest)
{
    char *end = nullptr;
    const long size = count >= 3 ? std::strtol(words[2], &end, 10) : 0;
    if (size >= 4 && size <= largest && *end == '\0' && !std::strchr(words[1], '|') &&
        ("|" + allocators + "|").find("|" + std::string(words[1]) + "|") != std::string::npos)
        return {words[1], static_cast<int>(size)};
    std::fprintf(stderr, "usage: %s %s SIZE, where SIZE is from 4 to %ld\n", words[0], allocators.c_str(), largest);
    std::exit(2);
}

inline std::uint64_t weir_figure(const char *name)
{
    std::uint64_t value = 0;
    weir::check(weir_stat(name, &value));
    return value;
}

/* Stands for the device in a CPU build. */
constexpr int no_device = -2;

/* Only the driver sees every allocator alike. Its figure includes the context, and any other process on the device. */
inline std::size_t peak_memory_so_far(int device, std::size_t before)
{
    if (device == no_device) {
        std::ifstream status("/proc/self/status"); /* getrusage would count the process that started this one. */
        std::string word;
        while (status >> word && word != "VmHWM:")
            continue;
        status >> word;
        return std::stoul(word) * 1024;
    }
    std::size_t free_bytes = 0, total = 0;
    weir::check(weir_device_memory(device, &free_bytes, &total));
    return std::max(before, total - free_bytes);
}

/* Runs `solve`, which returns its error, twice: once while a thread samples the device's memory, and once undisturbed
 * for the time. Prints the figures, and returns whether both errors are within the tolerance. */
template <class Solve> bool measure(const trial &trial, int device, double tolerance, Solve solve)
{
    std::size_t peak = peak_memory_so_far(device, 0);
    double first_error = 0;
    {
        std::future<void> sampler;
        std::promise<void> stop; /* It ends first, and so stops the sampler even if `solve` throws. */
        if (device != no_device)
            sampler = std::async(std::launch::async, [&peak, device, stopped = stop.get_future()] {
                while (stopped.wait_for(std::chrono::microseconds(100)) == std::future_status::timeout)
                    peak = peak_memory_so_far(device, peak);
            });
        first_error = solve();
    }
    const auto start = std::chrono::steady_clock::now();
    const double error = solve();
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    const bool right = first_error <= tolerance && error <= tolerance;
    std::printf("%s, size %d: %.4f s, peak %s memory %.1f MiB, error %.1e, %s\n", trial.allocator.c_str(), trial.size,
                took.count(), device == no_device ? "resident" : "device",
                static_cast<double>(peak_memory_so_far(device, peak)) / (1 << 20), error, right ? "right" : "WRONG");
    return right;
}

/* Whether weir served the program if and only if it was chosen, pooled what it served, and has got it all back. */
inline bool weir_served_as_asked(const trial &trial, const std::string &kind)
{
    const std::uint64_t blocks = weir_figure((kind + ".allocations").c_str());
    const std::uint64_t segments = weir_figure((kind + ".driver_allocations").c_str());
    const std::uint64_t left = weir_figure((kind + ".live_blocks").c_str());
    std::printf("weir served %s blocks of %s memory from %s segments, and %s are left\n",
                std::to_string(blocks).c_str(), kind.c_str(), std::to_string(segments).c_str(),
                std::to_string(left).c_str());
    return trial.allocator.rfind("weir", 0) == 0 ? segments > 0 && blocks > 2 * segments && left == 0 : blocks == 0;
}
