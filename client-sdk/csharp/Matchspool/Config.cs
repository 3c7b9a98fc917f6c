using System;
using System.Collections.Generic;
using static Matchspool.Native;

namespace Matchspool;

/// <summary>
/// Settings, of which a later one overrides an earlier. <see cref="Telemetry.Start"/> reports all their mistakes.
/// </summary>
public sealed unsafe class Config
{
    private readonly List<Action<IntPtr, Arguments>> changes = [];
    private string? cfgPath;

    /// <summary>The defaults, and then the <c>MATCHSPOOL_*</c> variables.</summary>
    public static Config FromEnvironment() => new Config().ReadEnvironment();

    /// <summary>The <c>sv_telemetry*</c> variables of a Quake-style .cfg.</summary>
    public static Config FromCfg(string path) => new() { cfgPath = path };

    /// <summary>Changes one setting, such as <c>endpoint</c>, <c>api_key</c> or <c>server_id</c>.</summary>
    public Config Set(string name, string value)
    {
        changes.Add((config, arguments) => matchspool_config_set(config, arguments.Text(name), arguments.Text(value)));
        return this;
    }

    /// <summary>
    /// Lets the <c>MATCHSPOOL_*</c> variables that the process was started with override the settings so far.
    /// </summary>
    public Config ReadEnvironment()
    {
        changes.Add((config, _) => matchspool_config_read_env(config));
        return this;
    }

    /// <summary>Returns the handle of a new session.</summary>
    internal IntPtr Start()
    {
        const int ErrorBytes = 4096;

        using var arguments = new Arguments();
        var error = arguments.Take<byte>(ErrorBytes);
        error[0] = 0;
        var config = cfgPath is null ? matchspool_config_new() : matchspool_config_from_cfg(arguments.Text(cfgPath));
        matchspool_config_set(config, arguments.Text("managed_runtime"), arguments.Text("1"));
        changes.ForEach(change => change(config, arguments));
        var telemetry = matchspool_start(config, error, ErrorBytes);
        matchspool_config_free(config);
        return telemetry != IntPtr.Zero ? telemetry : throw new TelemetryException(LoadError ?? Arguments.Read(error));
    }
}

/// <summary>The SDK could not start. The game can carry on with <see cref="Telemetry.Disabled"/>.</summary>
/// <param name="message">The cause, such as every mistake in the settings.</param>
public sealed class TelemetryException(string message) : Exception(message);
