using System.Globalization;
using static Matchspool.Native;

namespace Matchspool;

/// <summary>
/// An attribute, a setting or a statistic. A text, a number, a bool or a player becomes one without boxing.
/// </summary>
public readonly struct Value
{
    private readonly uint kind;
    private readonly matchspool_data_t data;
    private readonly string? text;

    private Value(uint kind, matchspool_data_t data, string? text = null)
    {
        (this.kind, this.data, this.text) = (kind, data, text);
        IsGiven = true;
    }

    /// <summary>It is false for the default, which stands for an argument that was left out.</summary>
    internal bool IsGiven { get; }

    /// <summary>A text, of which a recorder keeps 256 bytes. Null is empty.</summary>
    public static implicit operator Value(string? text) => new(MATCHSPOOL_VALUE_TEXT, default, text);

    /// <summary>A whole number.</summary>
    public static implicit operator Value(long number) => new(MATCHSPOOL_VALUE_INT, new() { integer = number });

    /// <summary>A whole number. One that is too large for a <c>long</c> becomes a text, which allocates.</summary>
    public static implicit operator Value(ulong number) =>
        number <= long.MaxValue ? (Value)(long)number : number.ToString(CultureInfo.InvariantCulture);

    // Without these four, the compiler could not choose between the two above.

    /// <summary>A whole number.</summary>
    public static implicit operator Value(int number) => (long)number;

    /// <summary>A whole number.</summary>
    public static implicit operator Value(uint number) => (long)number;

    /// <summary>A whole number.</summary>
    public static implicit operator Value(ushort number) => (long)number;

    /// <summary>A whole number.</summary>
    public static implicit operator Value(byte number) => (long)number;

    /// <summary>Any other number.</summary>
    public static implicit operator Value(double number) => new(MATCHSPOOL_VALUE_FLOAT, new() { real = number });

    /// <summary>A flag.</summary>
    public static implicit operator Value(bool flag) => new(MATCHSPOOL_VALUE_BOOL, new() { integer = flag ? 1 : 0 });

    /// <summary>A player, who is sent as their hashed id.</summary>
    public static implicit operator Value(Player player) =>
        new(MATCHSPOOL_VALUE_PLAYER, new() { integer = (uint)player });

    internal unsafe matchspool_value_t ToNative(Arguments arguments) =>
        new() { kind = kind, data = kind == MATCHSPOOL_VALUE_TEXT ? new() { text = arguments.Text(text) } : data };
}

/// <summary>A value with its name, which can be written as in <c>("fraglimit", 20)</c>.</summary>
/// <param name="name">Such as <c>fraglimit</c>.</param>
/// <param name="value">Its value.</param>
public readonly struct Field(string name, Value value)
{
    /// <summary>A field from a pair.</summary>
    public static implicit operator Field((string Name, Value Value) pair) => new(pair.Name, pair.Value);

    internal unsafe matchspool_field_t ToNative(Arguments arguments) =>
        new() { name = arguments.Text(name), value = value.ToNative(arguments) };
}
