from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import BatchLogRecordProcessor

provider = LoggerProvider()  # reads the OTEL_* variables, and sends what is left when the program ends
provider.add_log_record_processor(BatchLogRecordProcessor(OTLPLogExporter()))
game = provider.get_logger("game")
game.emit(event_name="matchspool.heartbeat", attributes={"fps": 60, "frameTimeMs": 16.7, "playerCount": 2})
game.emit(event_name="shot", attributes={"player.id": "guid-1", "weapon": "railgun", "damage": 100})
game.emit(severity_text="WARN", body="no path found")
