// A game module that leaves the end of its session to a global's destructor. Windows runs that under the loader's lock,
// without which no thread can end.
#include <memory>

#include <matchspool.hpp>

static std::unique_ptr<matchspool::Telemetry> telemetry;

extern "C" int play() {
    telemetry.reset(new matchspool::Telemetry());
    return telemetry->flush(std::chrono::minutes(2)) == MATCHSPOOL_OK;
}
