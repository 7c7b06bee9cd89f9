host_name = {'x86_64': 'x86_64', 'aarch64': 'arm64'}.get(host_machine.cpu_family(), '')
assert(host_name != '', 'stackpeek does not run on ' + host_machine.cpu_family())

sources += files(
  'core/core.c',
  'core/file.c',
  'core/layout.c',
  'core/modules.c',
  'core/notes.c',
  'live/capturer.c',
  'live/channel.c',
  'live/direct.c',
  'live/inquiries/findings.c',
  'live/inquiries/holders.c',
  'live/inquiries/sockets.c',
  'live/kernel/files.c',
  'live/kernel/host_' + host_name + '.c',
  'live/kernel/identity.c',
  'live/kernel/permission.c',
  'live/kernel/process.c',
  'live/kernel/procfs.c',
  'live/recording/cadence.c',
  'live/recording/dormant.c',
  'live/recording/sampled_parked.c',
  'live/recording/sampled_running.c',
  'live/recording/sampler.c',
  'live/remote.c',
  'live/threads/by_bpf.c',
  'live/threads/by_perf.c',
  'live/threads/by_proc.c',
  'live/threads/by_ptrace.c',
  'live/threads/ladder.c',
  'live/threads/libunwind.c',
  'live/threads/probe.c',
  'live/threads/restamp.c',
  'live/threads/stack_copy.c',
  'live/threads/waits.c',
  'live/threads/watch.c',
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
    input: 'live/kernel/tasks.bpf.c', output: 'tasks.bpf.o', depend_files: 'live/kernel/task_record.h',
    command: [clang, '-target', 'bpf', '-O2', '-g', '-Wall', '-idirafter', '/usr/include' / multiarch,
              '-fdebug-prefix-map=@SOURCE_ROOT@=.', '-c', '@INPUT@', '-o', '@OUTPUT@'])
  sources += files('live/kernel/task_iterator.c')
  sources += custom_target('task_object.h', input: task_object, output: 'task_object.h',
    command: [bpftool, 'gen', 'skeleton', '@INPUT@'],
    capture: true)
else
  sources += files('live/kernel/task_iterator_absent.c')
endif
