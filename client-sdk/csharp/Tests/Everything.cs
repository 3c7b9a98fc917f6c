using System;
using Matchspool;
using static Tests.Program;

namespace Tests;

/// <summary>
/// The game of everything.c, through every method: with a running SDK, after its end, and with a disabled one.
/// </summary>
internal static class Everything
{
    public static void Play()
    {
        MakeMistakes();

        var config = Config.FromEnvironment().Set("match_events", "1").Set("build", Telemetry.Version);
        var telemetry = Telemetry.Start(config);
        var recorder = telemetry.CreateRecorder();
        PlayAll(telemetry, recorder);
        GC.Collect();
        Check(telemetry.SendReport("[") == Outcome.Invalid && telemetry.Flush(Patience) == Outcome.Ok);
        var status = telemetry.GetStatus();
        Check(status is { IsConnected: true, IsMemoryOnly: false, StoredBatches: > 0, DroppedRecords: 0 });
        Check(status.ToString().StartsWith("telemetry: connected", StringComparison.Ordinal)
            && telemetry.SessionId.Length == 32);

        telemetry.Shutdown(Patience);
        PlayAll(telemetry, recorder);
        recorder.Dispose();
        recorder.Dispose();
        telemetry.Dispose();
        PlayAll(telemetry, recorder);
        Check(telemetry.Flush(Patience) == Outcome.ShutDown);
        PlayAll(Telemetry.Disabled, Telemetry.Disabled.CreateRecorder());
    }

    public static void PlayWithoutLibrary()
    {
        try
        {
            Telemetry.Start();
        }
        catch (TelemetryException exception)
        {
            Console.WriteLine(exception.Message);
        }
        PlayAll(Telemetry.Disabled, Telemetry.Disabled.CreateRecorder());
        Check(Telemetry.Disabled.GetStatus().ToString() + Telemetry.Disabled.SessionId + Telemetry.Version == "");
    }

    private static void MakeMistakes()
    {
        var mistakes = "";
        try
        {
            Telemetry.Start(Config.FromCfg("absent.cfg").Set("timeout_ms", "soon"));
        }
        catch (TelemetryException exception)
        {
            mistakes = exception.Message;
        }
        Check(mistakes.Contains("cannot read absent.cfg") && mistakes.Contains("timeout_ms: \"soon\""));
    }

    private static void PlayAll(Telemetry telemetry, Recorder recorder)
    {
        telemetry.SetContext("gpu", "none");
        PlayRun(telemetry, recorder);
        PlayMatch(telemetry, recorder);
        telemetry.Diagnostic(new InvalidOperationException("dealt with"));
        telemetry.Crash("desync");
    }

    private static void PlayRun(Telemetry telemetry, Recorder recorder)
    {
        recorder.SetPlayer(telemetry.RegisterPlayer("guid-solo"));
        var run = recorder.BeginRun([("hull", "wasp")], "r1");
        recorder.Enter(run);
        recorder.SetStat(run, "gold", 2.5);
        recorder.Kill("boar", "lance");
        recorder.Pickup("caf");
        recorder.Reward("scrap", 7);
        recorder.PhaseChange("hunt");
        recorder.WeaponFire("lance");
        recorder.WeaponHit("lance", 22);
        recorder.Heat(1, true);
        recorder.HeatStall(1);
        recorder.HeatBurn(1);
        recorder.DamageChain("lance", 3, 66);
        recorder.Artifact("aegis", 2, 3, 4, 5);
        telemetry.Diagnostic(Severity.Warning, "naïve", [("level", 3)], [("hull", "wasp")]);

        using var tracker = new EncounterTracker(hasZ: true);
        foreach (var phase in new[] { EnemyPhase.Charge, EnemyPhase.Lunge, EnemyPhase.Idle })
        {
            tracker.Update(recorder, 0.1, new Body(0, 0, 5), [new Enemy(1, "boar", new Body(2, 3, 5, z: 6), phase)],
                isDashing: true);
        }
        recorder.Death("boar");
        recorder.FinishRun(run, "died");
    }

    private static void PlayMatch(Telemetry telemetry, Recorder recorder)
    {
        recorder.AbandonMatch(recorder.StartMatch("GT_CTF", "", id: "m0"));
        var match = recorder.StartMatch("GT_CTF", "pit", [("capturelimit", 3)], [("indoors", true)], "m1");
        recorder.Enter(match);
        var zoe = recorder.Join(match, "id-é", "Zoé", "red");
        var bot = recorder.Join(match, "id-è", "Bot", "red", character: "tank", loadout: "heavy", isBot: true);
        recorder.ChangeTeam(match, bot, "blue");
        recorder.SetMetric(match, zoe, "rawScore", 10);
        recorder.AddMetric(match, zoe, "rawScore", 2);
        recorder.SetTeamScore(match, "red", 2);
        recorder.AddTeamScore(match, "red");
        recorder.AddTeamObjective(match, "red", "captures", 3);
        recorder.MatchEvent(match, zoe, "capture", [("indoors", true)]);
        recorder.Leave(match, bot);

        var shot = telemetry.RegisterEvent("shot", "int", "float", "bool", "text");
        recorder.Event(shot, -1, 0.5f, true, "café");
        recorder.PlayerEvent(zoe, shot, [(short)-1, 0.5, true, "café"]);
        recorder.MarkedEvent(shot, -1L, 0.5, true, "café");
        recorder.PlayerEvent(zoe, telemetry.RegisterSampledEvent("frag", 1, "victim"), bot);

        recorder.SetGauge(telemetry.RegisterGauge("entities"), 40);
        recorder.Count(telemetry.RegisterCounter("packets"), 6);
        recorder.SetPlayerCount(2);
        recorder.AddPassTime(telemetry.RegisterPass("ai"), 0.002);
        recorder.LongTask("save", 0.25);
        recorder.Tick(0.016, 0.004);
        recorder.Tick(double.NaN);
        recorder.Loading();
        recorder.Idle();
        recorder.EndMatch(match);
    }
}
