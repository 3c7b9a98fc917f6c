// A game server with planted bugs, as in `bugs.c`, of the kinds that C++ adds.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <functional>
#include <map>
#include <mutex>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include <unistd.h>

#include <matchspool.h>

#define APART __attribute__((noinline))

namespace game {

volatile long steps;
volatile bool is_searching = true;

struct Entity {
    virtual ~Entity() = default;
    virtual int health() const = 0;
};

Entity *volatile target;

template <typename Number> Number damage_to(const Entity *entity, Number factor) {
    steps = steps + 1; // gdb leaves out an inlined function that stops at its very first instruction.
    return factor * entity->health(); // Bug: null
}

struct Node {
    APART void visit(int depth) const {
        if (is_searching) {
            visit(depth + 1); // Bug: overflow
        }
        steps = steps + depth;
    }
};

class World {
  public:
    APART void shoot() { steps = steps + damage_to(target, slots.size()); }

    APART void load(const char *map) {
        if (slots.empty()) {
            throw std::runtime_error(map); // Bug: throw
        }
    }

    APART void equip() {
        steps = slots.at(steps + 7); // Bug: at
    }

    APART void save() {
        std::lock_guard<std::mutex> first(lock);
        std::lock_guard<std::mutex> second(lock); // Bug: deadlock
        steps = steps + 1;
    }

  private:
    std::vector<int> slots;
    std::mutex lock;
};

namespace {

APART void stream_assets() {
    steps = steps + target->health(); // Bug: thread
}

} // namespace

APART void find_path(std::chrono::steady_clock::time_point end) {
    while (std::chrono::steady_clock::now() < end) for (int i = 0; i < 100000; i++) steps = steps + 1; // Bug: slow
}

APART void flush_logs() { std::abort(); }

} // namespace game

int main(int count, char **arguments) {
    using namespace std::chrono;

    game::World world;
    const std::map<std::string, std::function<void()>> bugs = {
        {"null", [&] { world.shoot(); }},
        {"throw", [&] { world.load("dock"); }},
        {"at", [&] { world.equip(); }},
        {"heal", [] { game::steps = game::target->health() + 1; }}, // Bug: heal
        {"hurt", [] { game::steps = game::target->health() - 1; }}, // Bug: hurt
        {"handled", [&] { std::set_terminate(game::flush_logs), world.load("dock"); }},
        {"deadlock", [&] { world.save(); }},
        {"overflow", [] { game::Node().visit(0); }},
        {"thread", [] { std::thread(game::stream_assets).join(); }},
        {"slow", [] { game::find_path(steady_clock::now() + milliseconds(200)); }},
    };
    matchspool_t *telemetry = matchspool_start(nullptr, nullptr, 0);
    if (count < 2 || !telemetry) {
        return 2;
    }
    matchspool_recorder_t *recorder = matchspool_recorder_new(telemetry);
    std::fprintf(stderr, "playing as process %d\n", getpid());

    for (int frame = 0; frame < 36; frame++) {
        const auto began = steady_clock::now();
        std::this_thread::sleep_for(milliseconds(5));
        if (frame == 29) {
            matchspool_flush(telemetry, 120000);
        } else if (frame == 30) {
            bugs.at(arguments[1])();
        }
        matchspool_tick(recorder, duration<double>(steady_clock::now() - began).count());
    }
    matchspool_recorder_free(recorder);
    matchspool_free(telemetry);
    return 0;
}
