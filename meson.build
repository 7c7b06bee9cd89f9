project('stackpeek', 'c',
  version: '1.0.0',
  meson_version: '>=0.61',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized', 'b_pie=true'])

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE', '-DSTACKPEEK_VERSION="@0@"'.format(meson.project_version()),
  '-Wshadow', '-Wmissing-prototypes', '-Wno-missing-field-initializers',
  '-ffunction-sections', '-fdata-sections', '-fstack-protector-strong',
  language: 'c')
add_project_link_arguments('-Wl,--gc-sections', '-Wl,-z,relro,-z,now', language: 'c')

# Loading these as shared libraries would take most of a small snapshot's time, so the programs
# use their archives where those are installed.
library_names = ['dw', 'elf', 'deflate', 'zstd', 'lzma', 'z', 'protobuf-c', 'event_core', 'seccomp',
  'cap', 'jansson']
clang = find_program('clang', required: get_option('bpf'))
bpftool = find_program('bpftool', dirs: '/usr/sbin', required: get_option('bpf'))
libbpf = dependency('libbpf', version: '>=1.0', required: get_option('bpf'))
has_bpf = clang.found() and bpftool.found() and libbpf.found()
if has_bpf
  library_names = ['bpf'] + library_names
endif
shared_deps = [dependency('threads'), cc.find_library('dl'), cc.find_library('iberty')]
program_deps = shared_deps
archives = {}
foreach name : get_option('link_archives') ? library_names : []
  archive = cc.find_library(name, static: true, required: false)
  archives += archive.found() ? {name: archive} : {}
endforeach
# The archives of some versions of elfutils, such as Debian 13's, lack functions that they call.
elfutils = []
foreach name : ['dw', 'elf', 'zstd', 'z']
  elfutils += archives.get(name, cc.find_library(name))
endforeach
elfutils_links = cc.links(
  '#include <elfutils/libdw.h>\nint main(void) { return !dwarf_begin(0, DWARF_C_READ); }',
  dependencies: elfutils + shared_deps, name: 'elfutils')
foreach name : library_names
  shared = cc.find_library(name)
  shared_deps += shared
  program_deps += elfutils_links or name not in ['dw', 'elf'] ? archives.get(name, shared) : shared
endforeach

includes = include_directories('.', 'lib')

sources = []
subdir('proto')
subdir('lib')
subdir('daemon')
subdir('client')
subdir('docs')
subdir('examples')
subdir('packaging')
subdir('packaging/completions')
subdir('tests')
