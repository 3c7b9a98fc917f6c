// The game of everything.c, through every method of the C++ header. It is C++11, without exceptions or RTTI.
#include <cstdio>
#include <cstdlib>
#include <new>
#include <type_traits>
#include <utility>

#include <matchspool.hpp>

#if __cplusplus >= 201703L
#include <string_view>
using View = std::string_view;
#else
struct View {
    const char *start;
    std::size_t length;
    const char *data() const { return start; }
    std::size_t size() const { return length; }
};
#endif

using namespace matchspool;

#define CHECK(condition) check((condition), #condition, __LINE__)

static_assert(!std::is_copy_constructible<Telemetry>::value && !std::is_copy_constructible<Recorder>::value, "");
static_assert(!std::is_convertible<int, Seconds>::value && !std::is_convertible<Pass, Gauge>::value, "");

static const std::chrono::minutes patience(2);
static int allocations = 0;

void *operator new(std::size_t bytes) {
    allocations++;
    return std::malloc(bytes);
}

void operator delete(void *memory) noexcept {
    std::free(memory);
}

void operator delete(void *memory, std::size_t) noexcept {
    std::free(memory);
}

static void check(bool holds, const char *condition, int line) {
    if (!holds) {
        std::fprintf(stderr, "line %d: %s\n", line, condition);
        std::exit(1);
    }
}

static void play_run(const Telemetry &telemetry, Recorder &recorder) {
    recorder.set_player(telemetry.player("guid-solo"));
    const std::string hull = "wasp";
    const Run run = recorder.begin_run(std::vector<Field>{{"hull", hull}}, "r1");
    recorder.enter(run);
    recorder.set_stat(run, "gold", 2.5);
    recorder.kill("boar", "lance");
    recorder.pickup(View{"caffeine", 3});
    recorder.reward("scrap", 7);
    recorder.phase_change("hunt");
    recorder.weapon_fire("lance");
    recorder.weapon_hit("lance", 22);
    recorder.heat(1, true);
    recorder.heat_stall(1);
    recorder.heat_burn(1);
    recorder.damage_chain("lance", 3, 66);
    recorder.artifact("aegis", 2, 3, 4, 5);
    telemetry.diagnostic(Severity::Warning, "naïve", {{"level", 3}}, {{"hull", View{"wasps", 4}}});

    EncounterTracker tracker(0, 0.0, 0, 0, true);
    for (uint32_t phase : {MATCHSPOOL_PHASE_CHARGE, MATCHSPOOL_PHASE_LUNGE, MATCHSPOOL_PHASE_IDLE}) {
        const std::vector<matchspool_enemy_t> enemies = {{1, "boar", {2, 3, 6, 5}, phase, 0}};
        tracker.update(recorder, std::chrono::milliseconds(100), {0, 0, 0, 5}, enemies, true);
    }
    recorder.death("boar");
    recorder.finish_run(run, "died");
}

static void play_match(const Telemetry &telemetry, Recorder &recorder) {
    recorder.abandon_match(recorder.start_match("GT_CTF", nullptr, {}, {}, "m0"));
    const Match match = recorder.start_match("GT_CTF", "pit", {{"capturelimit", 3}}, {{"indoors", true}}, "m1");
    recorder.enter(match);
    const Player zoe = recorder.join(match, Participant("id-é", "Zoé").team("red").car("kart"));
    const Player bot =
        recorder.join(match, Participant("id-è", "Bot").team("red").character("tank").loadout("heavy").bot());

    const auto shot = telemetry.event_type<int, float, bool, std::string>("shot", "int", "float", "bool", "text");
    const auto frag = telemetry.sampled_event_type<Player>(1.0, "frag", "victim");
    const auto whistle = telemetry.event_type<>("a name that is too long for a string to keep in itself");
    const std::string text = "café";
    const int allocations_before = allocations;

    recorder.change_team(match, bot, "blue");
    recorder.set_metric(match, zoe, "rawScore", 10);
    recorder.add_metric(match, zoe, "rawScore", 2);
    recorder.set_team_score(match, "red", 2);
    recorder.add_team_score(match, "red");
    recorder.add_team_objective(match, "red", "captures", 3);
    recorder.match_event(match, zoe, "capture", {{"flag", "a text that is too long for a string to keep in itself"}});
    recorder.leave(match, bot);
    recorder.event(shot, -1, 0.5f, true, "café");
    recorder.player_event(zoe, shot, -1, 0.5f, true, text);
    recorder.marked_event(shot, -1, 0.5f, true, View{"cafés", 5});
    recorder.player_event(zoe, frag, bot);
    recorder.event(whistle);

    recorder.set_gauge(telemetry.gauge("entities"), 40);
    recorder.count(telemetry.counter("packets"), 6);
    recorder.set_player_count(2);
    {
        const PassTimer timer(recorder, telemetry.pass("ai"));
    }
    recorder.long_task("save", std::chrono::milliseconds(250));
    recorder.tick();
    recorder.tick(0.016, std::chrono::milliseconds(4));
    recorder.tick(-1.0f);
    recorder.loading();
    recorder.idle();
    recorder.end_match(match);
    CHECK(allocations == allocations_before);
}

static void play(const Telemetry &telemetry, Recorder &recorder) {
    telemetry.set_context("gpu", "none");
    play_run(telemetry, recorder);
    play_match(telemetry, recorder);
    telemetry.crash("desync");
    telemetry.report_crash("script error", "nil value", {{"lua", "on_spawn", "bots.lua", 12}});
    telemetry.note_death("only noted");
}

int main() {
    const std::string long_text = std::string(255, 'a') + "é";
    CHECK(Text(View{long_text.data(), long_text.size()}).c_str() == std::string(255, 'a'));

    const Telemetry failed(Config::from_cfg("absent.cfg").set("timeout_ms", "soon"));
    CHECK(!failed && failed.error().find("absent.cfg") != std::string::npos && failed.session_id().empty());
    Recorder recorder = failed.recorder();
    play(failed, recorder);

    {
        const auto config = Config().read_env().set("match_events", "1").set("environment", std::getenv("UNSET"));
        Telemetry first(config);
        const Telemetry telemetry = std::move(first);
        recorder = telemetry.recorder();
        play(telemetry, recorder);
        CHECK(telemetry.send_report("[") == MATCHSPOOL_INVALID && telemetry.flush(patience) == MATCHSPOOL_OK);
        CHECK(telemetry.status().connected && telemetry.status_text().find("telemetry: connected") == 0);
        CHECK(telemetry.error().empty() && telemetry.session_id().size() == 32);
    }
    play(failed, recorder);
    failed.shutdown(patience);
    failed.close();
}
