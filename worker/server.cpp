#include "worker/server.h"

#include <fmt/format.h>

#include <set>

#include "mpi/calls.h"
#include "platform/hardware.h"
#include "runtime/execute/executor.h"
#include "support/attempt.h"
#include "worker/cpu_device.h"

namespace heddle::worker {
namespace {

using namespace mpi;
using runtime::Accelerator;
using runtime::DeviceThread;

// As the executor knows it.
runtime::NodeId node_of(DeviceId device) { return runtime::NodeId(device.index()); }

struct Program {
  compiler::Unit unit;
  std::mutex mutex;  // Guards the rest.
  std::shared_ptr<compiler::Executable> executable;
  std::map<std::pair<DeviceId, KernelName>, std::unique_ptr<runtime::DeviceKernel>> kernels;
};

// What one process of the program has here. Each of its requests holds it until that is done, so nothing is freed under
// them when the process leaves.
struct Session {
  ~Session() {
    for (const auto& [device, address] : blocks) attempt([&] { device->free(address); });
  }

  std::mutex mutex;  // Guards the rest.
  std::set<std::pair<runtime::DeviceMemory*, DeviceAddress>> blocks;
  std::map<ProgramId, std::shared_ptr<Program>> programs;
};

struct Request {
  Message message;
  std::shared_ptr<Session> session;
  const Accelerator& device;
  Message answer;
};

class Server {
 public:
  explicit Server(Network& network);

  void run() {
    for (std::vector<pollfd> nothing; !is_stopped_; network_.rest(nothing))
      network_.exchange([&](Message message) { take(std::move(message)); });
  }

 private:
  using Action = void (Server::*)(Request&);

  void take(Message message);
  void post(DeviceThread thread, const std::shared_ptr<Request>& request, Action action);
  void answer(Request& request, const std::exception_ptr& error);
  void run_task(const std::shared_ptr<Request>& request);

  runtime::DeviceKernel& kernel(Request& request, const KernelName& name);
  void load(Request& request) { kernel(request, request.message.take<KernelName>()); }
  void check(Request& request);
  void allocate(Request& request);
  void issue(Request& request);
  void write(Request& request);
  void read(Request& request);
  void fetch(Request& request);

  Network& network_;
  Calls calls_{[this](Message message) { network_.send(std::move(message)); }};
  std::vector<Accelerator> devices_;  // The CPU comes first.
  runtime::ThreadExecutor executor_;
  std::map<SessionId, std::shared_ptr<Session>> sessions_;
  bool is_stopped_ = false;
};

Server::Server(Network& network)
    : network_(network),
      devices_(platform::hardware().accelerators),
      executor_([](runtime::NodeId node) { platform::hardware().bind_thread_near(node); }) {
  devices_.insert(devices_.begin(), cpu_device(platform::hardware().cpu, platform::hardware().bytes_for_buffers()));
  Message offer({Kind::offer, home});
  for (std::uint32_t index = 0; index < devices_.size(); ++index) {
    const runtime::NodeDescription& device = devices_[index].description;
    executor_.open(node_of(DeviceId(index)));
    offer
        .put(Offer{network.own_host(), DeviceId(index), device.compute_units, device.clock_mhz,
                   devices_[index].memory->capacity()})
        .put_list(fmt::format("{}/{}", network.name(network.own_host()), device.name))
        .put_list(device.model);
  }
  network.send(std::move(offer));
}

void Server::take(Message message) {
  const Header header = message.header();
  if (is_answer(header.kind)) return calls_.take_answer(std::move(message));
  // Only the relay's messages are sure to come before its word that the session has ended.
  const auto known = header.host == home ? sessions_.try_emplace(header.session).first : sessions_.find(header.session);
  if (known != sessions_.end() && !known->second) known->second = std::make_shared<Session>();
  const auto request = std::make_shared<Request>(
      std::move(message), known != sessions_.end() ? known->second : nullptr, devices_.at(header.device.index()),
      Message({Kind::done, header.host, header.device, header.session, header.call}));
  if (!request->session) return answer(*request, std::make_exception_ptr(std::runtime_error("the program has gone")));
  Session& session = *request->session;
  const std::scoped_lock lock(session.mutex);
  switch (header.kind) {
    case Kind::stop: is_stopped_ = true; return;
    case Kind::leave: sessions_.erase(known); return;
    case Kind::probe: return answer(*request, nullptr);
    case Kind::program: {
      const auto id = request->message.take<ProgramId>();
      session.programs[id] = std::make_shared<Program>(compiler::Unit{request->message.take_text()});
      return;
    }
    case Kind::forget_program: session.programs.erase(request->message.take<ProgramId>()); return;
    case Kind::free: {
      const auto address = request->message.take<DeviceAddress>();
      session.blocks.erase({request->device.memory.get(), address});
      attempt([&] { request->device.memory->free(address); });
      return;
    }
    case Kind::load: return post(DeviceThread::issue, request, &Server::load);
    case Kind::check: return post(DeviceThread::issue, request, &Server::check);
    case Kind::allocate: return post(DeviceThread::issue, request, &Server::allocate);
    case Kind::run:
      return executor_.post(node_of(header.device), DeviceThread::issue, [=, this] { run_task(request); }, nullptr);
    case Kind::write: return post(DeviceThread::inward, request, &Server::write);
    case Kind::fetch: return post(DeviceThread::inward, request, &Server::fetch);
    case Kind::read: return post(DeviceThread::outward, request, &Server::read);
    default: throw std::logic_error("a message was not meant for a worker");
  }
}

void Server::post(DeviceThread thread, const std::shared_ptr<Request>& request, Action action) {
  const auto step = [=, this] { answer(*request, attempt([&] { (this->*action)(*request); })); };
  executor_.post(node_of(request->message.header().device), thread, step, nullptr);
}

void Server::answer(Request& request, const std::exception_ptr& error) {
  const auto refuse = [&](Kind kind, const std::exception& reason) {
    Header header = request.answer.header();
    header.kind = request.device.memory->is_usable() ? kind : Kind::broken;
    header.body_bytes = 0;
    network_.send(
        Message(header).put_list(fmt::format("on {}: {}", network_.name(network_.own_host()), reason.what())));
  };
  try {
    if (error) std::rethrow_exception(error);
    network_.send(std::move(request.answer));
  } catch (const runtime::Declined& reason) {
    refuse(Kind::declined, reason);
  } catch (const std::exception& reason) {
    refuse(Kind::failed, reason);
  }
}

// Only the device's issuing thread uses the result.
runtime::DeviceKernel& Server::kernel(Request& request, const KernelName& name) {
  std::unique_lock session_lock(request.session->mutex);
  const std::shared_ptr<Program> program = request.session->programs.at(name.program);
  session_lock.unlock();
  const std::scoped_lock lock(program->mutex);
  std::unique_ptr<runtime::DeviceKernel>& loaded = program->kernels[{request.message.header().device, name}];
  if (loaded) return *loaded;
  if (!program->executable) {
    const auto result = compiler::compiler().load(program->unit);
    if (result.outcome != compiler::Outcome::success) throw runtime::Declined(result.log);
    program->executable = result.product;
  }
  return *(loaded = request.device.loader->load({program->executable, nullptr, name.kernel, name.variant}));
}

void Server::check(Request& request) {
  const runtime::DeviceKernel& code = kernel(request, request.message.take<KernelName>());
  code.check(request.message.take_list<std::byte>());
}

void Server::allocate(Request& request) {
  const std::optional<DeviceAddress> address = request.device.memory->allocate(request.message.take<std::size_t>());
  if (!address) return;
  const std::scoped_lock lock(request.session->mutex);
  request.session->blocks.emplace(request.device.memory.get(), *address);
  request.answer.put(*address);
}

// Even after an error it is answered only once what was queued has run, as that may be using its memory.
void Server::run_task(const std::shared_ptr<Request>& request) {
  const std::exception_ptr error = attempt([&] { issue(*request); });
  std::shared_ptr<runtime::Event> event;
  const std::exception_ptr unrecorded = attempt([&] { event = request->device.stream->record(); });
  const auto complete = [=, this] {
    const std::exception_ptr fault = unrecorded ? unrecorded : attempt([&] {
      if (const auto time = event->wait()) request->answer.put(*time);
    });
    answer(*request, error ? error : fault);
  };
  executor_.post(node_of(request->message.header().device), DeviceThread::complete, complete, nullptr);
}

void Server::issue(Request& request) {
  runtime::Stream& stream = *request.device.stream;
  stream.begin(request.message.take_list<runtime::DeviceAccess>());
  while (request.message.has_more()) {
    const auto operation = request.message.take<Operation>();
    const std::span data = request.message.take_list<std::byte>();
    switch (operation.verb) {
      case Operation::Verb::launch: stream.launch(kernel(request, operation.kernel), data); break;
      case Operation::Verb::copy: stream.copy(operation.from, operation.to, operation.bytes); break;
      case Operation::Verb::fill: stream.fill(operation.to, operation.bytes, data); break;
    }
  }
}

Calls::Carry storing(const Accelerator& device, DeviceAddress origin) {
  return [&device, origin](Range range, std::byte* packed) {
    device.memory->upload(packed, origin + range.begin, std::array{Range{0, range.size()}});
  };
}

void Server::write(Request& request) {
  const auto origin = request.message.take<DeviceAddress>();
  take_chunk(request.message, request.message.take_list<Range>(), storing(request.device, origin));
}

void Server::read(Request& request) {
  const auto origin = request.message.take<DeviceAddress>();
  put_chunk(request.answer, request.message.take_list<Range>(), [&](Range range, std::byte* packed) {
    request.device.memory->download(origin + range.begin, {packed, range.size()});
  });
}

void Server::fetch(Request& request) {
  const auto source = request.message.take<Source>();
  const auto origin = request.message.take<DeviceAddress>();
  const std::span ranges = request.message.take_list<Range>();
  if (source.host == network_.own_host() &&
      request.device.memory->can_fetch_from(*devices_[source.device.index()].memory))
    return request.device.memory->fetch(*devices_[source.device.index()].memory, source.origin, origin, ranges);
  calls_.read({.host = source.host, .device = source.device, .session = request.message.header().session},
              source.origin, ranges, storing(request.device, origin));
}

}  // namespace

void serve(Network& network) {
  static auto* const server = new Server(network);
  server->run();
}

}  // namespace heddle::worker
