using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;
using System.Text;
using static Matchspool.Native;

namespace Matchspool;

/// <summary>
/// Native memory for the texts and arrays of one call. A recorder keeps one and uses it again, so it makes no garbage.
/// </summary>
/// <param name="maxTextChars">How much of a text the call will look at.</param>
internal sealed unsafe class Arguments(int maxTextChars = Arguments.WholeText) : IDisposable
{
    /// <summary>A recorder keeps 256 bytes, and no character has less than one.</summary>
    public const int ShortText = 256;

    /// <summary>It is past every limit of the SDK, which refuses or cuts such a text.</summary>
    public const int WholeText = 64 << 20;

    private const int MaxFields = 128;
    private const int MinBlockBytes = 4096;

    /// <summary>The blocks that were outgrown during this call, which its earlier arguments still point into.</summary>
    private readonly List<IntPtr> outgrown = new(capacity: 8);
    private IntPtr block;
    private int blockBytes;
    private int usedBytes;

    /// <summary>Begins a call.</summary>
    public void Reset()
    {
        for (var index = 0; index < outgrown.Count; index++)
        {
            Marshal.FreeHGlobal(outgrown[index]);
        }
        outgrown.Clear();
        usedBytes = 0;
    }

    /// <summary>The text in UTF-8, with a NUL after it.</summary>
    public byte* Text(string? text)
    {
        if (string.IsNullOrEmpty(text))
        {
            return null;
        }
        var chars = Math.Min(text!.Length, maxTextChars);
        if (chars < text.Length && char.IsHighSurrogate(text[chars - 1]))
        {
            chars--;
        }
        // A char has at most three bytes.
        var bytes = Take<byte>(3 * chars + 1);
        fixed (char* first = text)
        {
            bytes[Encoding.UTF8.GetBytes(first, chars, bytes, 3 * chars)] = 0;
        }
        return bytes;
    }

    /// <summary>As many of the fields as the SDK keeps.</summary>
    public matchspool_field_t* Fields(Field[]? fields, out nuint count)
    {
        var length = Math.Min(fields?.Length ?? 0, MaxFields);
        var native = Take<matchspool_field_t>(length);
        for (var index = 0; index < length; index++)
        {
            native[index] = fields![index].ToNative(this);
        }
        count = (nuint)length;
        return native;
    }

    /// <summary>Room for an array, which is not filled.</summary>
    public T* Take<T>(int count) where T : unmanaged
    {
        const int Alignment = 8;

        var bytes = checked(count * sizeof(T) + Alignment - 1) / Alignment * Alignment;
        if (bytes > blockBytes - usedBytes)
        {
            var largerBytes = Math.Max(bytes, Math.Max(2 * blockBytes, MinBlockBytes));
            var larger = Marshal.AllocHGlobal(largerBytes);
            outgrown.Add(block);
            (block, blockBytes, usedBytes) = (larger, largerBytes, 0);
        }
        usedBytes += bytes;
        return (T*)(block + usedBytes - bytes);
    }

    public void Dispose()
    {
        outgrown.Add(block);
        (block, blockBytes) = (IntPtr.Zero, 0);
        Reset();
    }

    /// <summary>A text that the SDK has written.</summary>
    public static string Read(byte* text)
    {
        if (text == null)
        {
            return "";
        }
        var length = 0;
        while (text[length] != 0)
        {
            length++;
        }
        return Encoding.UTF8.GetString(text, length);
    }
}
