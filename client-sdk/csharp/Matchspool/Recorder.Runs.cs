using System;
using static Matchspool.Native;

namespace Matchspool;

public sealed unsafe partial class Recorder
{
    /// <summary>Begins a run of the current player, and enters it. With no id, it gets a unique one.</summary>
    public Run BeginRun(Field[]? config = null, string? id = null) =>
        (Run)matchspool_begin_run(BeginCall(), Text(id), arguments.Fields(config, out var count), count);

    /// <summary>Puts the frames and events that follow under a run. This is for other threads.</summary>
    public void Enter(Run run) => matchspool_enter(handle, (uint)run);

    /// <summary>Sets one of the statistics that the run's summaries carry.</summary>
    public void SetStat(Run run, string name, Value value) =>
        matchspool_set_stat(BeginCall(), (uint)run, Text(name), value.ToNative(arguments));

    /// <summary>
    /// Sends the run's final summary. With no cause of death, that of the last <see cref="Death"/> is used.
    /// </summary>
    public void FinishRun(Run run, string outcome, string? causeOfDeath = null) =>
        matchspool_finish_run(BeginCall(), (uint)run, Text(outcome), Text(causeOfDeath));

    /// <summary>Records the event <c>kill</c>. The victim is a kind of enemy, never a player's id.</summary>
    public void Kill(string victim, string weapon) => matchspool_kill(BeginCall(), Text(victim), Text(weapon));

    /// <summary>Records the event <c>death</c>.</summary>
    public void Death(string cause) => matchspool_death(BeginCall(), Text(cause));

    /// <summary>Records the event <c>pickup</c>.</summary>
    public void Pickup(string item) => matchspool_pickup(BeginCall(), Text(item));

    /// <summary>Records the event <c>reward</c>.</summary>
    public void Reward(string reward, double amount) => matchspool_reward(BeginCall(), Text(reward), amount);

    /// <summary>Records the event <c>phase_change</c>.</summary>
    public void PhaseChange(string phase) => matchspool_phase_change(BeginCall(), Text(phase));

    /// <summary>Counts a shot in the run's totals for a weapon.</summary>
    public void WeaponFire(string weapon) => matchspool_weapon_fire(BeginCall(), Text(weapon));

    /// <summary>Counts a hit in the run's totals for a weapon.</summary>
    public void WeaponHit(string weapon, double damage) => matchspool_weapon_hit(BeginCall(), Text(weapon), damage);

    /// <summary>Reports the heat, on every tick if you like. Only the start of an overheat is recorded.</summary>
    public void Heat(double level, bool isOverheated) => matchspool_heat(handle, level, isOverheated);

    /// <summary>Records a stall caused by heat, each time.</summary>
    public void HeatStall(double level) => matchspool_heat_stall(handle, level);

    /// <summary>Records a burn caused by heat, each time.</summary>
    public void HeatBurn(double level) => matchspool_heat_burn(handle, level);

    /// <summary>Reports a chain of hits, on every hit if you like. The latest of each interval is kept.</summary>
    public void DamageChain(string source, int length, double damage) =>
        matchspool_damage_chain(BeginCall(), Text(source), (uint)Math.Max(length, 0), damage);

    /// <summary>Records the event <c>artifact</c>, and adds it to the run's totals for that artifact.</summary>
    public void Artifact(string artifact, int tier, double damage = 0, double healed = 0, double blocked = 0) =>
        matchspool_artifact(BeginCall(), Text(artifact), (uint)Math.Max(tier, 0), damage, healed, blocked);
}
