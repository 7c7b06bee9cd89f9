host_name = {'x86_64': 'x86_64', 'aarch64': 'arm64'}.get(host_machine.cpu_family(), '')
assert(host_name != '', 'stackpeek does not run on ' + host_machine.cpu_family())

sources += files(
  'core/core.c',
  'core/file.c',
  'core/layout.c',
  'core/modules.c',
  'core/notes.c',
  'live/cadence.c',
  'live/capturer.c',
  'live/channel.c',
  'live/direct.c',
  'live/dormant.c',
  'live/files.c',
  'live/host_' + host_name + '.c',
  'live/findings.c',
  'live/holders.c',
  'live/identity.c',
  'live/ladder.c',
  'live/libunwind.c',
  'live/parked.c',
  'live/permission.c',
  'live/probe.c',
  'live/process.c',
  'live/procfs.c',
  'live/recorded.c',
  'live/remote.c',
  'live/restamp.c',
  'live/sample.c',
  'live/sampled_parked.c',
  'live/sampled_running.c',
  'live/sampler.c',
  'live/sockets.c',
  'live/stack_copy.c',
  'live/tracer.c',
  'live/waits.c',
  'live/watch.c',
  'local_files.c',
  'regular_file.c',
  'samples.c',
  'target.c',
)

if has_bpf
  # The program is the same for every architecture, so the build machine's headers do.
  native_cc = meson.get_compiler('c', native: true)
  multiarch = run_command(native_cc.cmd_array(), '-print-multiarch', check: false).stdout().strip()
  task_object = custom_target('tasks.bpf.o',
    input: 'live/tasks.bpf.c', output: 'tasks.bpf.o', depend_files: 'live/task_record.h',
    command: [clang, '-target', 'bpf', '-O2', '-g', '-Wall', '-idirafter', '/usr/include' / multiarch,
              '-fdebug-prefix-map=@SOURCE_ROOT@=.', '-c', '@INPUT@', '-o', '@OUTPUT@'])
  sources += files('live/task_iterator.c')
  sources += custom_target('task_object.h', input: task_object, output: 'task_object.h',
    command: [bpftool, 'gen', 'skeleton', '@INPUT@'],
    capture: true)
else
  sources += files('live/task_iterator_absent.c')
endif
