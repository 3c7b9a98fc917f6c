using System;
using System.Collections.Generic;
using static Matchspool.Native;

namespace Matchspool;

/// <summary>Follows one player's encounters, each enemy by itself. For each setting, 0 chooses its default.</summary>
/// <param name="range">How near an enemy must be, 300 by default.</param>
/// <param name="sampleSeconds">The time between samples, 0.1 by default.</param>
/// <param name="maxSamples">For one encounter, 40 by default.</param>
/// <param name="maxEnemies">At once, 32 by default.</param>
/// <param name="hasZ">Without it, heights are ignored.</param>
/// <param name="tracksAutomated">Without it, automated players are skipped.</param>
public sealed unsafe class EncounterTracker(double range = 0, double sampleSeconds = 0, ushort maxSamples = 0,
    ushort maxEnemies = 0, bool hasZ = false, bool tracksAutomated = false) : IDisposable
{
    private IntPtr handle = matchspool_tracker_new(range, sampleSeconds, maxSamples, maxEnemies, hasZ, tracksAutomated);

    /// <summary>
    /// Takes one tick: the time since the last, the player, and the living enemies nearby. Finished encounters go to the
    /// recorder. It makes no garbage.
    /// </summary>
    public void Update(Recorder recorder, double seconds, Body player, IReadOnlyList<Enemy> enemies,
        bool isDashing = false, bool isAutomated = false)
    {
        var (recorderHandle, count) = (recorder.BeginCall(), enemies.Count);
        var native = recorder.Take<matchspool_enemy_t>(count);
        for (var index = 0; index < count; index++)
        {
            native[index] = enemies[index].ToNative(recorder);
        }
        matchspool_tracker_update(handle, recorderHandle, seconds, player.ToNative(), isDashing, isAutomated, native,
            (nuint)count);
    }

    /// <summary>Frees the tracker. Its unfinished encounters are not recorded.</summary>
    public void Dispose() => matchspool_tracker_free(System.Threading.Interlocked.Exchange(ref handle, IntPtr.Zero));
}

/// <summary>A position, and the radius of the hitbox around it.</summary>
public readonly struct Body(double x, double y, double radius, double z = 0)
{
    internal matchspool_body_t ToNative() => new() { x = x, y = y, z = z, radius = radius };
}

/// <summary>A living enemy on one tick.</summary>
/// <param name="id">Tells it from the others for as long as it lives.</param>
/// <param name="kind">Such as <c>boar</c>.</param>
/// <param name="body">Where it is.</param>
/// <param name="phase">What it is doing.</param>
/// <param name="isChainPending">Another lunge will follow the current one.</param>
public readonly struct Enemy(long id, string kind, Body body, EnemyPhase phase, bool isChainPending = false)
{
    internal unsafe matchspool_enemy_t ToNative(Recorder recorder) => new()
    {
        id = (ulong)id,
        kind = recorder.Text(kind),
        body = body.ToNative(),
        phase = (uint)phase,
        chain_pending = isChainPending ? 1u : 0u,
    };
}

/// <summary>What an enemy is doing.</summary>
public enum EnemyPhase : uint
{
    /// <summary>It neither charges nor lunges.</summary>
    Idle = MATCHSPOOL_PHASE_IDLE,

    /// <summary>It telegraphs a lunge.</summary>
    Charge = MATCHSPOOL_PHASE_CHARGE,

    /// <summary>It lunges.</summary>
    Lunge = MATCHSPOOL_PHASE_LUNGE,
}
