// Prints the CPU nanoseconds that each of COUNT calls takes, in the fastest of five rounds, and the peak KiB.
// Usage: time_calls literal|varied|unique|launch COUNT
#include "stand_in_hip.h"

#include <roctx.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <string>
#include <vector>

// Weak, so that the baseline can run without libsqttroctx.so.
#pragma weak roctxRangePushA
#pragma weak roctxRangePop

namespace {

constexpr int rounds = 5;

double cpu_nanoseconds()
{
    timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

template <class Call> double fastest(long count, Call call)
{
    double best = 1e18;
    for (int round = 0; round < rounds; ++round) {
        const double start = cpu_nanoseconds();
        for (long turn = 0; turn < count / rounds; ++turn)
            call(turn);
        best = std::min(best, (cpu_nanoseconds() - start) / (count / rounds));
    }
    return best;
}

long peak_kibibytes()
{
    std::ifstream status("/proc/self/status");
    long peak = 0;
    for (std::string word; status >> word;)
        if (word == "VmHWM:")
            status >> peak;
    return peak;
}

} // namespace

int main(int, char** arguments)
{
    const std::string what = arguments[1];
    const long count = std::atol(arguments[2]);
    static const char kernels[16][16] = {};
    for (const char* kernel : kernels)
        __hipRegisterFunction(nullptr, kernel, nullptr, "_Z4stepPfi", -1, nullptr, nullptr, nullptr, nullptr, nullptr);

    // Far more names than the library remembers, so that under `unique` each is new to it.
    std::vector<std::string> names;
    for (int layer = 0; layer < (what == "unique" ? 4096 : 32); ++layer)
        names.push_back("forward pass, layer " + std::to_string(layer));

    double each = 0;
    if (what == "literal") {
        each = fastest(count, [](long) { roctxRangePush("forward pass"), roctxRangePop(); });
    } else if (what != "launch") {
        each = fastest(count, [&](long turn) { roctxRangePush(names[turn & (names.size() - 1)].c_str()), roctxRangePop(); });
    } else {
        each = fastest(count, [](long turn) { hipLaunchKernel(kernels[turn % 16], {1024, 1, 1}, {256, 1, 1}, nullptr, 0, nullptr); });
    }
    std::printf("%.1f %ld\n", each, peak_kibibytes());
}
