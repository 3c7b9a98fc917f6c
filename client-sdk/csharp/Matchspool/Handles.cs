namespace Matchspool;

// Handles are plain numbers that any recorder can use. Each has a type of its own.

/// <summary>An event's name and the keys of its attributes.</summary>
public enum RegisteredEvent : ulong
{
    /// <summary>Its events are dropped as invalid.</summary>
    None,
}

/// <summary>A named part of the frame.</summary>
public enum Pass : uint
{
    /// <summary>Its time is not recorded.</summary>
    None,
}

/// <summary>A value that goes up and down.</summary>
public enum Gauge : uint
{
    /// <summary>Its value is not recorded.</summary>
    None,
}

/// <summary>A count that only rises.</summary>
public enum Counter : uint
{
    /// <summary>Its count is not recorded.</summary>
    None,
}

/// <summary>A player, whose id leaves the process only as a hash.</summary>
public enum Player : uint
{
    /// <summary>Nobody.</summary>
    None,
}

/// <summary>One attempt at something, in progress.</summary>
public enum Run : uint
{
    /// <summary>No run.</summary>
    None,
}

/// <summary>A match in progress.</summary>
public enum Match : uint
{
    /// <summary>No match.</summary>
    None,
}
