#include <cstdio>
#include <thread>

#include <matchspool.hpp>

int main() {
    matchspool::Telemetry telemetry;  // reads the MATCHSPOOL_* variables
    if (!telemetry) std::fprintf(stderr, "playing without telemetry: %s\n", telemetry.error().c_str());
    auto shot = telemetry.event_type<std::string, int>("shot", "weapon", "damage");
    auto physics = telemetry.pass("physics");
    auto recorder = telemetry.recorder();
    for (int frame = 0; frame <= 60; frame++) {
        recorder.tick();
        matchspool::PassTimer timer(recorder, physics);  // until the end of this scope
        recorder.event(shot, "railgun", 100);
        std::this_thread::sleep_for(std::chrono::milliseconds(16));
    }
}
