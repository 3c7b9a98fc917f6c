"""Sends two requests, each of three events, through OpenTelemetry's stock exporter for the protocol that is given."""

import sys

from opentelemetry.exporter.otlp.proto.grpc.log_exporter import OTLPLogExporter as GrpcExporter
from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter as HttpExporter
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import BatchLogRecordProcessor

protocol = sys.argv[1]
provider = LoggerProvider()
provider.add_log_record_processor(BatchLogRecordProcessor(GrpcExporter() if protocol == "grpc" else HttpExporter()))
logger = provider.get_logger("game")
for request in range(2):
    for number in range(3):
        attributes = {"number": 3 * request + number, "victim": {"id": "raw-1"}, "path": [1.5, 2.5]}
        logger.emit(event_name=protocol, attributes=attributes)
    provider.force_flush()
