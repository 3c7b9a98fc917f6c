// matchspool for C++11 and later: telemetry for game servers that the game never waits for. MIT licence.
//
// Each method is the function of the same name in matchspool.h, which describes it. Beyond that:
//
// - Nothing here throws, or needs exceptions or RTTI.
// - An object that has failed to start, or has been moved from, does nothing.
// - A Recorder's methods allocate nothing, apart from `join`.
// - A Text, a Value and a Field only point at their strings, as a `std::string_view` does.

#ifndef MATCHSPOOL_HPP
#define MATCHSPOOL_HPP

#include <chrono>
#include <cstring>
#include <initializer_list>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "matchspool.h"

namespace matchspool {

// A name or a short text, for the length of one call. It is made from a `const char *`, from a string, or from a view
// such as `std::string_view`, of which it copies the 256 bytes that a recorder keeps.
class Text {
public:
    Text(const char *text = nullptr) noexcept : borrowed_(text ? text : "") { copy_[0] = '\0'; }
    Text(std::nullptr_t) noexcept : Text() {}
    Text(const std::string &text) noexcept : Text(text.c_str()) {}

    template <typename View, typename = typename std::enable_if<std::is_convertible<
                                 decltype(std::declval<const View &>().data()), const char *>::value>::type>
    Text(const View &view) noexcept : borrowed_(nullptr) {
        std::size_t length = view.size() < sizeof copy_ ? view.size() : sizeof copy_ - 1;
        // A text is not cut before a byte that continues a character.
        while (length > 0 && length < view.size() && (view.data()[length] & 0xc0) == 0x80) {
            length--;
        }
        if (length > 0) {
            std::memcpy(copy_, view.data(), length);
        }
        copy_[length] = '\0';
    }

    const char *c_str() const noexcept { return borrowed_ ? borrowed_ : copy_; }

private:
    const char *borrowed_;
    char copy_[257];
};

// A length of time, from any `std::chrono` duration or from a floating-point number of seconds.
class Seconds {
public:
    template <typename Count, typename Unit>
    Seconds(std::chrono::duration<Count, Unit> time) noexcept : count_(std::chrono::duration<double>(time).count()) {}

    // A whole number is more likely to be milliseconds, so it does not compile.
    template <typename Real, typename = typename std::enable_if<std::is_floating_point<Real>::value>::type>
    Seconds(Real seconds) noexcept : count_(static_cast<double>(seconds)) {}

    double count() const noexcept { return count_; }

private:
    double count_;
};

// Handles are plain numbers that any recorder can use. Each has a type of its own, and `{}` stands for nothing.
enum class Pass : matchspool_pass_t {};
enum class Gauge : matchspool_gauge_t {};
enum class Counter : matchspool_counter_t {};
enum class Player : matchspool_player_t {};
enum class Run : matchspool_run_t {};
enum class Match : matchspool_run_t {};

enum class Severity : uint32_t {
    Debug = MATCHSPOOL_SEVERITY_DEBUG,
    Info = MATCHSPOOL_SEVERITY_INFO,
    Warning = MATCHSPOOL_SEVERITY_WARNING,
    Error = MATCHSPOOL_SEVERITY_ERROR,
    Fatal = MATCHSPOOL_SEVERITY_FATAL,
};

namespace detail {

template <typename Handle> constexpr uint32_t bits(Handle handle) noexcept {
    return static_cast<uint32_t>(handle);
}

template <typename T> using IsText = std::is_convertible<const T &, Text>;

inline matchspool_value_t to_value(bool flag) noexcept {
    return matchspool_bool(flag);
}

inline matchspool_value_t to_value(Player player) noexcept {
    return matchspool_player_value(bits(player));
}

template <typename Whole>
typename std::enable_if<std::is_integral<Whole>::value || std::is_enum<Whole>::value, matchspool_value_t>::type
to_value(Whole number) noexcept {
    return matchspool_int(static_cast<int64_t>(number));
}

template <typename Real>
typename std::enable_if<std::is_floating_point<Real>::value, matchspool_value_t>::type to_value(Real number) noexcept {
    return matchspool_float(static_cast<double>(number));
}

inline matchspool_value_t to_value(const Text &text) noexcept {
    return matchspool_text(text.c_str());
}

// Takes what can stand for a `T` and keep its meaning: not a fraction for a whole number, nor a pointer for a bool.
template <typename T> struct Number {
    template <typename Given, typename = typename std::enable_if<
                                  std::is_same<Given, T>::value ||
                                  (std::is_arithmetic<T>::value && !std::is_same<T, bool>::value &&
                                   std::is_convertible<Given, T>::value &&
                                   (std::is_floating_point<T>::value || !std::is_floating_point<Given>::value))>::type>
    Number(Given given) noexcept : value(static_cast<T>(given)) {}

    T value;
};

template <typename T> matchspool_value_t to_value(Number<T> number) noexcept {
    return to_value(number.value);
}

// What an attribute of type `T` is passed as. Any text goes as a `Text`, so that no `std::string` is made for a
// literal.
template <typename T> struct Argument {
    static_assert(IsText<T>::value || std::is_arithmetic<T>::value || std::is_enum<T>::value,
                  "an attribute is a text, a number, a bool, an enum or a matchspool::Player");
    using type = typename std::conditional<IsText<T>::value, const Text &, Number<T>>::type;
};

// One key for each attribute.
template <typename> struct Key {
    using type = const Text &;
};

struct Free {
    void operator()(matchspool_config_t *config) const noexcept { matchspool_config_free(config); }
    void operator()(matchspool_t *telemetry) const noexcept { matchspool_free(telemetry); }
    void operator()(matchspool_recorder_t *recorder) const noexcept { matchspool_recorder_free(recorder); }
    void operator()(matchspool_tracker_t *tracker) const noexcept { matchspool_tracker_free(tracker); }
};

template <typename T> using Owned = std::unique_ptr<T, Free>;

inline uint32_t whole_milliseconds(Seconds time) noexcept {
    const double count = time.count() * 1000;
    return count > 0 ? (count < UINT32_MAX ? static_cast<uint32_t>(count) : UINT32_MAX) : 0;
}

}  // namespace detail

// An event's name and keys. The types of its attributes are part of its own, so a wrong one does not compile.
template <typename... Attributes> struct EventType {
    matchspool_event_type_t handle = 0;
};

// A setting, a statistic or a field of a diagnostic: a text, a number, a bool, an enum or a player.
class Value {
public:
    template <typename T, typename std::enable_if<detail::IsText<T>::value, int>::type = 0>
    Value(const T &text) noexcept : value_(matchspool_text(nullptr)), text_(text) {}

    template <typename T,
              typename std::enable_if<std::is_arithmetic<T>::value || std::is_enum<T>::value, int>::type = 0>
    Value(T other) noexcept : value_(detail::to_value(other)) {}

    matchspool_value_t get() const noexcept {
        return value_.kind == MATCHSPOOL_VALUE_TEXT ? detail::to_value(text_) : value_;
    }

private:
    matchspool_value_t value_;
    Text text_;
};

struct Field {
    Text name;
    Value value;
};

// Written in place, as in `{{"fraglimit", 20}, {"map_pool", "ranked"}}`, or else a vector. It is for the length of one
// call, and has as many fields as a recorder keeps.
class Fields {
public:
    Fields(std::initializer_list<Field> fields = {}) noexcept { fill(fields); }
    Fields(const std::vector<Field> &fields) noexcept { fill(fields); }

    const matchspool_field_t *data() const noexcept { return size_ > 0 ? fields_ : nullptr; }
    std::size_t size() const noexcept { return size_; }

private:
    template <typename List> void fill(const List &fields) noexcept {
        for (const Field &field : fields) {
            if (size_ < sizeof fields_ / sizeof *fields_) {
                fields_[size_++] = matchspool_field_t{field.name.c_str(), field.value.get()};
            }
        }
    }

    matchspool_field_t fields_[128];
    std::size_t size_ = 0;
};

// Someone who joins a match, as in `Participant("guid-1", "Ada").team("red")`. It owns copies of its texts.
class Participant {
public:
    Participant(const Text &id, const Text &name) : id_(id.c_str()), name_(name.c_str()) {}

    Participant &team(const Text &team) { return set(team_, team); }
    Participant &car(const Text &car) { return set(car_, car); }
    Participant &character(const Text &character) { return set(character_, character); }
    Participant &loadout(const Text &loadout) { return set(loadout_, loadout); }
    Participant &bot(bool is_bot = true) noexcept {
        is_bot_ = is_bot;
        return *this;
    }

private:
    friend class Recorder;

    Participant &set(std::string &field, const Text &text) {
        field = text.c_str();
        return *this;
    }

    std::string id_, name_, team_, car_, character_, loadout_;
    bool is_bot_ = false;
};

// Settings. It keeps its mistakes, and `Telemetry::error` then has them all.
class Config {
public:
    Config() noexcept : Config(matchspool_config_new()) {}

    static Config from_env() noexcept {
        Config config;
        config.read_env();
        return config;
    }

    static Config from_cfg(const std::string &path) noexcept {
        return Config(matchspool_config_from_cfg(path.c_str()));
    }

    Config &set(const Text &name, const Text &value) & noexcept {
        matchspool_config_set(get(), name.c_str(), value.c_str());
        return *this;
    }

    Config &read_env() & noexcept {
        matchspool_config_read_env(get());
        return *this;
    }

    // With these two, a chain that begins with a temporary can be stored.
    Config set(const Text &name, const Text &value) && noexcept { return std::move(set(name, value)); }
    Config read_env() && noexcept { return std::move(read_env()); }

    matchspool_config_t *get() const noexcept { return config_.get(); }

private:
    explicit Config(matchspool_config_t *config) noexcept : config_(config) {}

    detail::Owned<matchspool_config_t> config_;
};

// One thread's way to record, from `Telemetry::recorder`. It may outlive that.
class Recorder {
public:
    using Clock = std::chrono::steady_clock;

    Recorder() noexcept = default;

    // Ends a frame, whose interval is the time since the last call of this. The first call only starts the clock.
    void tick() noexcept {
        const Clock::time_point now = Clock::now();
        if (last_tick_ != Clock::time_point()) {
            tick(now - last_tick_);
        }
        last_tick_ = now;
    }

    void tick(Seconds interval) noexcept { matchspool_tick(get(), interval.count()); }
    void tick(Seconds interval, Seconds busy) noexcept { matchspool_tick_busy(get(), interval.count(), busy.count()); }
    void pass(Pass pass, Seconds time) noexcept { matchspool_pass(get(), detail::bits(pass), time.count()); }
    void set_gauge(Gauge gauge, double value) noexcept { matchspool_set_gauge(get(), detail::bits(gauge), value); }
    void count(Counter counter, uint64_t amount = 1) noexcept {
        matchspool_count(get(), detail::bits(counter), amount);
    }
    void set_player_count(uint32_t players) noexcept { matchspool_set_player_count(get(), players); }
    void loading() noexcept { matchspool_loading(get()); }
    void idle() noexcept { matchspool_idle(get()); }
    void long_task(const Text &name, Seconds time) noexcept { matchspool_long_task(get(), name.c_str(), time.count()); }

    // Events. Each array has one more element than there are attributes, since it may not be empty.

    void set_player(Player player) noexcept { matchspool_set_player(get(), detail::bits(player)); }

    template <typename... T>
    void event(EventType<T...> type, typename detail::Argument<T>::type... attributes) noexcept {
        const matchspool_value_t values[] = {detail::to_value(attributes)..., {}};
        matchspool_event(get(), type.handle, values, sizeof...(T));
    }

    template <typename... T>
    void player_event(Player player, EventType<T...> type, typename detail::Argument<T>::type... attributes) noexcept {
        const matchspool_value_t values[] = {detail::to_value(attributes)..., {}};
        matchspool_player_event(get(), detail::bits(player), type.handle, values, sizeof...(T));
    }

    template <typename... T>
    void marked_event(EventType<T...> type, typename detail::Argument<T>::type... attributes) noexcept {
        const matchspool_value_t values[] = {detail::to_value(attributes)..., {}};
        matchspool_marked_event(get(), type.handle, values, sizeof...(T));
    }

    // Matches.

    Match start_match(const Text &mode, const Text &map, const Fields &settings = {}, const Fields &track = {},
                      const Text &id = {}) noexcept {
        return Match(matchspool_start_match(get(), id.c_str(), mode.c_str(), map.c_str(), settings.data(),
                                            settings.size(), track.data(), track.size()));
    }

    Player join(Match match, const Participant &who) noexcept {
        return Player(matchspool_join_as(get(), detail::bits(match), who.id_.c_str(), who.name_.c_str(),
                                         who.team_.c_str(), who.car_.c_str(), who.character_.c_str(),
                                         who.loadout_.c_str(), who.is_bot_));
    }

    void enter(Match match) noexcept { matchspool_enter(get(), detail::bits(match)); }
    void leave(Match match, Player player) noexcept {
        matchspool_leave(get(), detail::bits(match), detail::bits(player));
    }

    void change_team(Match match, Player player, const Text &team) noexcept {
        matchspool_change_team(get(), detail::bits(match), detail::bits(player), team.c_str());
    }

    void set_metric(Match match, Player player, const Text &metric, double value) noexcept {
        matchspool_set_metric(get(), detail::bits(match), detail::bits(player), metric.c_str(), value);
    }

    void add_metric(Match match, Player player, const Text &metric, double amount = 1) noexcept {
        matchspool_add_metric(get(), detail::bits(match), detail::bits(player), metric.c_str(), amount);
    }

    void set_team_score(Match match, const Text &team, double score) noexcept {
        matchspool_set_team_score(get(), detail::bits(match), team.c_str(), score);
    }

    void add_team_score(Match match, const Text &team, double amount = 1) noexcept {
        matchspool_add_team_score(get(), detail::bits(match), team.c_str(), amount);
    }

    void add_team_objective(Match match, const Text &team, const Text &objective, double amount = 1) noexcept {
        matchspool_add_team_objective(get(), detail::bits(match), team.c_str(), objective.c_str(), amount);
    }

    void match_event(Match match, Player player, const Text &name, const Fields &attributes = {}) noexcept {
        matchspool_match_event(get(), detail::bits(match), detail::bits(player), name.c_str(), attributes.data(),
                               attributes.size());
    }

    void end_match(Match match) noexcept { matchspool_end_match(get(), detail::bits(match)); }
    void abandon_match(Match match) noexcept { matchspool_abandon_match(get(), detail::bits(match)); }

    // Runs.

    Run begin_run(const Fields &config = {}, const Text &id = {}) noexcept {
        return Run(matchspool_begin_run(get(), id.c_str(), config.data(), config.size()));
    }

    void enter(Run run) noexcept { matchspool_enter(get(), detail::bits(run)); }

    void set_stat(Run run, const Text &name, const Value &value) noexcept {
        matchspool_set_stat(get(), detail::bits(run), name.c_str(), value.get());
    }

    void finish_run(Run run, const Text &outcome, const Text &cause_of_death = {}) noexcept {
        matchspool_finish_run(get(), detail::bits(run), outcome.c_str(), cause_of_death.c_str());
    }

    void kill(const Text &victim, const Text &weapon) noexcept {
        matchspool_kill(get(), victim.c_str(), weapon.c_str());
    }
    void death(const Text &cause) noexcept { matchspool_death(get(), cause.c_str()); }
    void pickup(const Text &item) noexcept { matchspool_pickup(get(), item.c_str()); }
    void reward(const Text &reward, double amount) noexcept { matchspool_reward(get(), reward.c_str(), amount); }
    void phase_change(const Text &phase) noexcept { matchspool_phase_change(get(), phase.c_str()); }
    void weapon_fire(const Text &weapon) noexcept { matchspool_weapon_fire(get(), weapon.c_str()); }
    void weapon_hit(const Text &weapon, double damage) noexcept {
        matchspool_weapon_hit(get(), weapon.c_str(), damage);
    }
    void heat(double level, bool overheated) noexcept { matchspool_heat(get(), level, overheated); }
    void heat_stall(double level) noexcept { matchspool_heat_stall(get(), level); }
    void heat_burn(double level) noexcept { matchspool_heat_burn(get(), level); }

    void damage_chain(const Text &source, uint32_t length, double damage) noexcept {
        matchspool_damage_chain(get(), source.c_str(), length, damage);
    }

    void artifact(const Text &artifact, uint32_t tier, double damage, double healed = 0, double blocked = 0) noexcept {
        matchspool_artifact(get(), artifact.c_str(), tier, damage, healed, blocked);
    }

    matchspool_recorder_t *get() const noexcept { return recorder_.get(); }

private:
    friend class Telemetry;

    explicit Recorder(matchspool_recorder_t *recorder) noexcept : recorder_(recorder) {}

    detail::Owned<matchspool_recorder_t> recorder_;
    Clock::time_point last_tick_;
};

// Adds the time until the end of its scope to a pass of the current frame.
class PassTimer {
public:
    PassTimer(Recorder &recorder, Pass pass) noexcept
        : recorder_(recorder), pass_(pass), began_(Recorder::Clock::now()) {}
    ~PassTimer() { recorder_.pass(pass_, Recorder::Clock::now() - began_); }

    PassTimer(const PassTimer &) = delete;
    PassTimer &operator=(const PassTimer &) = delete;

private:
    Recorder &recorder_;
    Pass pass_;
    Recorder::Clock::time_point began_;
};

// A process's connection to the pipeline: one session, which ends when this is destroyed. Any thread can use it.
class Telemetry {
public:
    // Starts with the `MATCHSPOOL_*` variables as its settings.
    Telemetry() : Telemetry(Config::from_env()) {}

    explicit Telemetry(const Config &config) {
        char mistakes[2048] = "";
        telemetry_.reset(matchspool_start(config.get(), mistakes, sizeof mistakes));
        error_ = mistakes;
    }

    // Whether it has started. If not, `error` says why, and the game can carry on as if telemetry were off.
    explicit operator bool() const noexcept { return telemetry_ != nullptr; }
    const std::string &error() const noexcept { return error_; }

    Recorder recorder() const noexcept { return Recorder(matchspool_recorder_new(get())); }

    // As in `event_type<std::string, int>("shot", "weapon", "damage")`.
    template <typename... T>
    EventType<T...> event_type(const Text &name, typename detail::Key<T>::type... keys) const noexcept {
        return sampled_event_type<T...>(1.0, name, keys...);
    }

    template <typename... T>
    EventType<T...> sampled_event_type(double rate, const Text &name,
                                       typename detail::Key<T>::type... keys) const noexcept {
        // cppcheck-suppress redundantAssignment ; it misreads the expansion of the pack.
        const char *const names[] = {keys.c_str()..., nullptr};
        EventType<T...> type;
        type.handle = matchspool_register_event(get(), name.c_str(), names, sizeof...(T), rate);
        return type;
    }

    Pass pass(const Text &name) const noexcept { return Pass(matchspool_register_pass(get(), name.c_str())); }
    Gauge gauge(const Text &name) const noexcept { return Gauge(matchspool_register_gauge(get(), name.c_str())); }
    Counter counter(const Text &name) const noexcept {
        return Counter(matchspool_register_counter(get(), name.c_str()));
    }
    Player player(const Text &id) const noexcept { return Player(matchspool_register_player(get(), id.c_str())); }

    void set_context(const Text &key, const Value &value) const noexcept {
        matchspool_set_context(get(), key.c_str(), value.get());
    }

    void diagnostic(Severity severity, const std::string &message, const Fields &tags = {},
                    const Fields &extras = {}) const noexcept {
        matchspool_diagnostic(get(), detail::bits(severity), message.c_str(), tags.data(), tags.size(), extras.data(),
                              extras.size());
    }

    void crash(const Text &reason) const noexcept { matchspool_crash(get(), reason.c_str()); }

    void report_crash(const Text &reason, const std::string &message, const std::vector<matchspool_call_t> &calls,
                      const std::string &backtrace = {}, bool is_fatal = false) const noexcept {
        matchspool_report_crash(get(), reason.c_str(), message.c_str(), backtrace.c_str(), calls.data(), calls.size(),
                                is_fatal);
    }

    // This is the one call that is safe in a signal handler.
    void note_death(const char *reason, const char *stack = nullptr,
                    const char *minidump_path = nullptr) const noexcept {
        matchspool_note_death(get(), reason, stack, minidump_path);
    }

    matchspool_result_t send_report(const std::string &json) const noexcept {
        return matchspool_send_report(get(), json.c_str());
    }

    matchspool_result_t flush(Seconds timeout) const noexcept {
        return matchspool_flush(get(), detail::whole_milliseconds(timeout));
    }

    void shutdown(Seconds timeout) const noexcept { matchspool_shutdown(get(), detail::whole_milliseconds(timeout)); }
    void close() const noexcept { matchspool_close(get()); }

    matchspool_status_t status() const noexcept {
        matchspool_status_t found;
        matchspool_status(get(), &found, sizeof found);
        return found;
    }

    std::string status_text() const { return read_text(matchspool_status_text); }
    std::string session_id() const { return read_text(matchspool_session_id); }

    matchspool_t *get() const noexcept { return telemetry_.get(); }

private:
    std::string read_text(std::size_t (*write)(const matchspool_t *, char *, std::size_t)) const {
        // The text may have grown by the second call, which then cuts it.
        std::vector<char> text(write(get(), nullptr, 0) + 256);
        write(get(), text.data(), text.size());
        return text.data();
    }

    detail::Owned<matchspool_t> telemetry_;
    std::string error_;
};

// Follows one player's encounters. For each setting, 0 chooses its default.
class EncounterTracker {
public:
    explicit EncounterTracker(double range = 0, Seconds sample_interval = 0.0, std::size_t max_samples = 0,
                              std::size_t max_enemies = 0, bool has_z = false, bool track_automated = false) noexcept
        : tracker_(matchspool_tracker_new(range, sample_interval.count(), max_samples, max_enemies, has_z,
                                          track_automated)) {}

    // `enemies` is any container that has its `matchspool_enemy_t` in one piece, such as a `std::vector`.
    template <typename Enemies>
    void update(Recorder &recorder, Seconds elapsed, const matchspool_body_t &player, const Enemies &enemies,
                bool is_dashing = false, bool is_automated = false) noexcept {
        matchspool_tracker_update(tracker_.get(), recorder.get(), elapsed.count(), player, is_dashing, is_automated,
                                  enemies.data(), enemies.size());
    }

private:
    detail::Owned<matchspool_tracker_t> tracker_;
};

}  // namespace matchspool

#endif  // MATCHSPOOL_HPP
