project(
  'skgrove', 'c',
  license: 'BSD-3-Clause',
  meson_version: '>=1.12',
  default_options: ['buildtype=release', 'c_std=c11'],
)

fs = import('fs')
py = import('python').find_installation(pure: false)
cc = meson.get_compiler('c')
libm = cc.find_library('m', required: false)

# No fused multiply-add: every kernel must round alike to give the same model.
# -fopenmp-simd only honours `omp simd` pragmas; it links no OpenMP runtime.
add_project_arguments(
  cc.get_supported_arguments(
    '-ffp-contract=off', '-fno-math-errno', '-fno-trapping-math', '-fopenmp-simd',
  ),
  language: 'c',
)

if cc.get_id() == 'clang-cl'
  add_project_arguments('/clang:-ffp-contract=off', language: 'c')
endif
if host_machine.system() == 'windows' and cc.get_id() == 'gcc' and cc.sizeof('void *') == 8
  # Python's headers define these under MSVC, but not always under MinGW.
  add_project_arguments('-DMS_WIN64=', '-D_USE_MATH_DEFINES=', language: 'c')
endif

# The instruction sets that the kernels are compiled for, with the flags of each.
instruction_sets = {'portable': []}
if host_machine.cpu_family() == 'aarch64'
  instruction_sets += {'neon': []}
elif host_machine.cpu_family() == 'x86_64' and cc.get_id() == 'msvc'
  instruction_sets += {'avx2': ['/arch:AVX2'], 'avx512bw': ['/arch:AVX512'], 'avx512': ['/arch:AVX512']}
elif host_machine.cpu_family() == 'x86_64'
  avx2 = ['-mpopcnt', '-mbmi2', '-mavx2']
  if host_machine.system() == 'windows' and cc.get_id() == 'gcc'
    # GCC spills wide registers as if Windows aligned the stack for them (GCC bug 54412).
    avx2 += '-Wa,-muse-unaligned-vector-move'
  endif
  avx512bw = avx2 + ['-mavx512f', '-mavx512bw', '-mavx512dq', '-mavx512vl']
  avx512bw += cc.get_supported_arguments('-mprefer-vector-width=512')
  instruction_sets += {
    'avx2': avx2,
    'avx512bw': avx512bw,
    'avx512': avx512bw + ['-mavx512bitalg', '-mavx512vpopcntdq'],
  }
endif
kernel_options = {
  'include_directories': include_directories('tree_search/solver'),
  'gnu_symbol_visibility': 'hidden',
}
if 'thread' in get_option('b_sanitize')
  # The kernels write only to their own thread's buffers, and tracing them is very slow.
  kernel_options += {'override_options': ['b_sanitize=none', 'optimization=1']}
endif

install_subdir('package', install_dir: py.get_install_dir() / 'skgrove', strip_directory: true)
foreach folder : ['tree_search', 'ensemble']
  build_only = run_command(py, 'tools/build_only_files.py', folder, check: true)
  install_subdir(
    folder,
    install_dir: py.get_install_dir() / 'skgrove',
    exclude_files: build_only.stdout().splitlines(),
  )
endforeach

# Each folder adds its own, as paths from the top without a suffix: the .pyx files, the
# .pxd files that have no .pyx, and the C sources and libraries of the modules that have any.
cython_modules = []
cython_headers = []
c_sources = {}
c_libraries = {}
subdir('tree_search')
subdir('ensemble')

# Cython resolves `cimport skgrove.…` by folder, so the interfaces are mirrored under
# that name in the build folder.
mirror = [fs.copyfile('package/__init__.py', build_subdir: 'skgrove')]
mirrored = []
foreach module : cython_modules + cython_headers
  if not fs.exists(module + '.pxd')
    continue
  endif
  paths = [module + '.pxd']
  folder = ''
  foreach name : fs.parent(module).replace('\\', '/').split('/')
    folder += name + '/'
    paths += folder + '__init__.py'
  endforeach
  foreach path : paths
    if path not in mirrored
      mirrored += path
      mirror += fs.copyfile(path, build_subdir: 'skgrove' / fs.parent(path))
    endif
  endforeach
endforeach

checked = get_option('bounds_checks') ? 'True' : 'False'
directives = ','.join(
  'language_level=3', 'wraparound=False', 'cdivision=True', 'auto_pickle=False',
  'binding=False', 'boundscheck=' + checked, 'initializedcheck=' + checked,
)

# Cython's memoryview code is compiled once, not in each module.
py.extension_module(
  '_cyutility',
  custom_target(
    output: '_cyutility.c', command: [py, '-m', 'cython', '-3', '--generate-shared=@OUTPUT@'],
  ),
  override_options: 'optimization=1',
  subdir: 'skgrove',
  install: true,
)

names = []
sources = []
outputs = []
foreach module : cython_modules
  names += 'skgrove.' + module.replace('/', '.')
  sources += module + '.pyx'
  outputs += module.underscorify() + '.c'
endforeach
generated = custom_target(
  'translate',
  input: sources,
  output: outputs,
  depfile: 'translate.dep',
  depends: mirror,
  command: [
    py, files('tools/translate.py'), '@DEPFILE@',
    '--modules', names, '--sources', '@INPUT@', '--outputs', '@OUTPUT@',
    '--', '-X', directives, '-I', '.', '--shared=skgrove._cyutility',
  ],
)

# Most of a module's C is Cython's glue, which takes three times as long to compile at
# level 3 as at level 1. Only the modules whose own loops take the time get more than 1.
looping_modules = [
  '_binning', '_greedy', '_histograms', 'bit_view', 'branching', 'cache', 'frame', 'fronts',
  'greedy', 'histogram_view', 'leaf_losses', 'node_splits', 'passes', 'screen', 'sorted_view',
  'split_sums', 'statistics', 'subtrees', 'view', 'walk', 'worker',
]
glue_options = {}
loop_options = {}
if get_option('optimization') == '3'
  glue_options = {'override_options': 'optimization=1'}
  loop_options = {
    'override_options': 'optimization=2',
    'c_args': cc.get_supported_arguments(
      '-ftree-vectorize', '-fvect-cost-model=dynamic', '-funswitch-loops', '-fpeel-loops',
    ),
  }
endif

foreach index : range(cython_modules.length())
  module = cython_modules[index]
  py.extension_module(
    fs.name(module), generated[index], c_sources.get(module, []),
    include_directories: [fs.parent(module), 'tree_search/solver'],
    link_with: c_libraries.get(module, []),
    dependencies: libm,
    subdir: 'skgrove' / fs.parent(module),
    install: true,
    kwargs: fs.name(module) in looping_modules ? loop_options : glue_options,
  )
endforeach

dispatch = 'tree_search/solver/kernels/dispatch'
executable(
  'tree_kernel_rate', 'benchmarks/tree_kernel_rate.c', c_sources[dispatch],
  link_with: c_libraries[dispatch],
  dependencies: libm,
  build_by_default: false,
  kwargs: kernel_options,
)
