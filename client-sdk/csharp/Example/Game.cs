using Matchspool;

using var telemetry = Telemetry.Start();  // reads the MATCHSPOOL_* variables
using var recorder = telemetry.CreateRecorder();
var shot = telemetry.RegisterEvent("shot", "weapon", "damage");
var physics = telemetry.RegisterPass("physics");
for (var frame = 0; frame <= 60; frame++)
{
    recorder.Tick();
    using (recorder.Time(physics)) System.Threading.Thread.Sleep(16);
    recorder.Event(shot, "railgun", 100);
}
