using static Matchspool.Native;

namespace Matchspool;

public sealed unsafe partial class Recorder
{
    /// <summary>Starts a match and enters it.</summary>
    /// <param name="mode">Such as <c>GT_DEATHMATCH</c>. It chooses the rules by which the match is scored.</param>
    /// <param name="map">Where it is played.</param>
    /// <param name="settings">Such as <c>fraglimit</c>.</param>
    /// <param name="track">Such as <c>totalLaps</c>.</param>
    /// <param name="id">Without one, it gets a unique one.</param>
    public Match StartMatch(string mode, string map, Field[]? settings = null, Field[]? track = null,
        string? id = null) =>
        (Match)matchspool_start_match(BeginCall(), Text(id), Text(mode), Text(map),
            arguments.Fields(settings, out var settingCount), settingCount,
            arguments.Fields(track, out var trackCount), trackCount);

    /// <summary>Adds a participant, or brings back one who left. It allocates, and briefly takes a lock.</summary>
    public Player Join(Match match, string id, string name, string? team = null, string? car = null,
        string? character = null, string? loadout = null, bool isBot = false)
    {
        using var whole = new Arguments();
        return (Player)matchspool_join_as(handle, (uint)match, whole.Text(id), whole.Text(name), whole.Text(team),
            whole.Text(car), whole.Text(character), whole.Text(loadout), isBot);
    }

    /// <summary>Puts the frames and events that follow under a match. This is for other threads.</summary>
    public void Enter(Match match) => matchspool_enter(handle, (uint)match);

    /// <summary>Notes that a player left before the end. They are still scored.</summary>
    public void Leave(Match match, Player player) => matchspool_leave(handle, (uint)match, (uint)player);

    /// <summary>Moves a player to another team.</summary>
    public void ChangeTeam(Match match, Player player, string team) =>
        matchspool_change_team(BeginCall(), (uint)match, (uint)player, Text(team));

    /// <summary>
    /// Sets one of a player's metrics, such as <c>rawScore</c> or <c>bestLap</c>. Its times are in milliseconds.
    /// </summary>
    public void SetMetric(Match match, Player player, string metric, double value) =>
        matchspool_set_metric(BeginCall(), (uint)match, (uint)player, Text(metric), value);

    /// <summary>Adds to one of a player's metrics, such as <c>frags</c>. It starts at 0.</summary>
    public void AddMetric(Match match, Player player, string metric, double amount = 1) =>
        matchspool_add_metric(BeginCall(), (uint)match, (uint)player, Text(metric), amount);

    /// <summary>Sets a team's score.</summary>
    public void SetTeamScore(Match match, string team, double score) =>
        matchspool_set_team_score(BeginCall(), (uint)match, Text(team), score);

    /// <summary>Adds to a team's score.</summary>
    public void AddTeamScore(Match match, string team, double amount = 1) =>
        matchspool_add_team_score(BeginCall(), (uint)match, Text(team), amount);

    /// <summary>Adds to one of a team's objectives, such as <c>captures</c>.</summary>
    public void AddTeamObjective(Match match, string team, string objective, double amount = 1) =>
        matchspool_add_team_objective(BeginCall(), (uint)match, Text(team), Text(objective), amount);

    /// <summary>Adds an entry to the match document's events, if <c>match_events</c> is switched on.</summary>
    public void MatchEvent(Match match, Player player, string name, Field[]? attributes = null) =>
        matchspool_match_event(BeginCall(), (uint)match, (uint)player, Text(name),
            arguments.Fields(attributes, out var count), count);

    /// <summary>Ends a match, which is then sent without waiting for the batch timer.</summary>
    public void EndMatch(Match match) => matchspool_end_match(handle, (uint)match);

    /// <summary>Ends a match that was cut off. It is scored as incomplete.</summary>
    public void AbandonMatch(Match match) => matchspool_abandon_match(handle, (uint)match);
}
