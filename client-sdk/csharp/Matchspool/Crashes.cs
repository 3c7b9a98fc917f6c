using System;
using System.Diagnostics;
using System.Linq;
using System.Reflection;
using System.Text.RegularExpressions;
using static Matchspool.Native;

namespace Matchspool;

/// <summary>Turns an exception into a crash with its managed stack.</summary>
internal static unsafe class Crashes
{
    private const int MaxCalls = 256;

    /// <summary>
    /// The compiler names the class of an iterator or an <c>async</c> method as in <c>&lt;Load&gt;d__4</c>.
    /// </summary>
    private const string StateMachine = @"<(.+)>d(__\d+)?(`\d+)?\.MoveNext$";

    /// <summary>
    /// It numbers lambdas, local functions and their classes too, anew whenever a method is added before them.
    /// </summary>
    private const string Numbering = @"(?<=[a-z]__(DisplayClass)?|\|)\d+(_\d+)?";

    public static void Report(IntPtr telemetry, Exception exception, bool isFatal)
    {
        // A wrapper, such as an AggregateException, says only how the real one got out. Of several, that is the first.
        var cause = exception;
        while (cause.InnerException is { } inner)
        {
            cause = inner;
        }
        var frames = (new StackTrace(cause, fNeedFileInfo: true).GetFrames() ?? []).Take(MaxCalls).ToArray();

        using var arguments = new Arguments();
        var calls = arguments.Take<matchspool_call_t>(frames.Length);
        for (var index = 0; index < frames.Length; index++)
        {
            var method = frames[index].GetMethod();
            calls[index] = new()
            {
                module = arguments.Text(method?.Module.ScopeName),
                function = arguments.Text(method is null ? null : NameOf(method)),
                file = arguments.Text(frames[index].GetFileName()),
                line = (uint)frames[index].GetFileLineNumber(),
            };
        }
        var reason = arguments.Text(cause.GetType().ToString());
        var message = arguments.Text(Describe(() => cause.Message));
        var backtrace = arguments.Text(Describe(exception.ToString));
        matchspool_report_crash(telemetry, reason, message, backtrace, calls, (nuint)frames.Length, isFatal);
    }

    /// <summary>An exception's texts are the game's own code, which can throw in turn.</summary>
    public static string Describe(Func<string> text)
    {
        try
        {
            return text();
        }
        catch (Exception failure)
        {
            return $"(its text threw a {failure.GetType()})";
        }
    }

    /// <summary>A name that stays the same from build to build, since crashes are grouped by it.</summary>
    private static string NameOf(MethodBase method)
    {
        var name = method.Name;
        for (var type = method.DeclaringType; type is not null; type = type.DeclaringType)
        {
            name = type.IsNested || type.Namespace is null
                ? $"{type.Name}.{name}" : $"{type.Namespace}.{type.Name}.{name}";
        }
        return Regex.Replace(Regex.Replace(name, StateMachine, "$1"), Numbering, "");
    }
}
