using System;
using static Matchspool.Native;

namespace Matchspool;

// Each kind of event takes up to eight values as arguments, since `params` would allocate an array for every call.
public sealed unsafe partial class Recorder
{
    /// <summary>
    /// One more than an event can have, so that too many are dropped as invalid rather than cut to fit.
    /// </summary>
    private const int MaxValues = 65;

    /// <summary>Attributes the events, runs, encounters and diagnostics that follow to a player.</summary>
    public void SetPlayer(Player player) => matchspool_set_player(handle, (uint)player);

    /// <summary>
    /// Records an event, with one value for each key of its type. Any other number is dropped as invalid.
    /// </summary>
    public void Event(RegisteredEvent type,
        Value a = default, Value b = default, Value c = default, Value d = default,
        Value e = default, Value f = default, Value g = default, Value h = default) =>
        matchspool_event(BeginCall(), (ulong)type,
            Values(a, b, c, d, e, f, g, h, out var count), count);

    /// <summary>The same for any number of values, in an array that the game can use again.</summary>
    public void Event(RegisteredEvent type, Value[] values) =>
        matchspool_event(BeginCall(), (ulong)type, Values(values, out var count), count);

    /// <summary>Records an event about a player, whoever the current one is.</summary>
    public void PlayerEvent(Player player, RegisteredEvent type,
        Value a = default, Value b = default, Value c = default, Value d = default,
        Value e = default, Value f = default, Value g = default, Value h = default) =>
        matchspool_player_event(BeginCall(), (uint)player, (ulong)type,
            Values(a, b, c, d, e, f, g, h, out var count), count);

    /// <summary>The same for any number of values.</summary>
    public void PlayerEvent(Player player, RegisteredEvent type, Value[] values) =>
        matchspool_player_event(BeginCall(), (uint)player, (ulong)type, Values(values, out var count), count);

    /// <summary>Records an event together with this recorder's frame rate, gauges and pass timings.</summary>
    public void MarkedEvent(RegisteredEvent type,
        Value a = default, Value b = default, Value c = default, Value d = default,
        Value e = default, Value f = default, Value g = default, Value h = default) =>
        matchspool_marked_event(BeginCall(), (ulong)type,
            Values(a, b, c, d, e, f, g, h, out var count), count);

    /// <summary>The same for any number of values.</summary>
    public void MarkedEvent(RegisteredEvent type, Value[] values) =>
        matchspool_marked_event(BeginCall(), (ulong)type, Values(values, out var count), count);

    private matchspool_value_t* Values(in Value a, in Value b, in Value c, in Value d,
        in Value e, in Value f, in Value g, in Value h, out nuint count)
    {
        var values = Take<matchspool_value_t>(8);
        count = 0;
        _ = Add(a, values, ref count) && Add(b, values, ref count)
            && Add(c, values, ref count) && Add(d, values, ref count)
            && Add(e, values, ref count) && Add(f, values, ref count)
            && Add(g, values, ref count) && Add(h, values, ref count);
        return values;
    }

    private matchspool_value_t* Values(Value[]? given, out nuint count)
    {
        var length = Math.Min(given?.Length ?? 0, MaxValues);
        var values = Take<matchspool_value_t>(length);
        count = 0;
        for (var index = 0; index < length; index++)
        {
            Add(given![index], values, ref count);
        }
        return values;
    }

    /// <summary>Returns false for an argument that was left out.</summary>
    private bool Add(in Value value, matchspool_value_t* values, ref nuint count)
    {
        if (value.IsGiven)
        {
            values[count++] = value.ToNative(arguments);
        }
        return value.IsGiven;
    }
}
