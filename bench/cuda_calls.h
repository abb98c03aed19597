// What the CUDA peer uses of the driver and of NVRTC, so that building needs no toolkit. A test holds each list
// against NVIDIA's headers.
#ifndef PLAIT_BENCH_CUDA_CALLS_H
#define PLAIT_BENCH_CUDA_CALLS_H

#include <stddef.h>

struct CUctx_st;
struct CUstream_st;
struct CUmod_st;
struct CUfunc_st;
struct CUgraph_st;
struct CUgraphExec_st;
struct _nvrtcProgram;

// clang-format off
// X(our name, NVIDIA's, the ending of its symbol, parameters...). Each gives 0 on success.
#define PEER_DRIVER_CALLS(X) \
    X(error_name, cuGetErrorName, "", unsigned, const char **) \
    X(device_get, cuDeviceGet, "", int *, int) \
    X(attribute, cuDeviceGetAttribute, "", int *, unsigned, int) \
    X(retain, cuDevicePrimaryCtxRetain, "", struct CUctx_st **, int) \
    X(set_current, cuCtxSetCurrent, "", struct CUctx_st *) \
    X(stream_create, cuStreamCreate, "", struct CUstream_st **, unsigned) \
    X(synchronize, cuStreamSynchronize, "", struct CUstream_st *) \
    X(load, cuModuleLoadData, "", struct CUmod_st **, const void *) \
    X(unload, cuModuleUnload, "", struct CUmod_st *) \
    X(function, cuModuleGetFunction, "", struct CUfunc_st **, struct CUmod_st *, const char *) \
    X(allocate, cuMemAlloc, "_v2", unsigned long long *, size_t) \
    X(release, cuMemFree, "_v2", unsigned long long) \
    X(fill, cuMemsetD8Async, "", unsigned long long, unsigned char, size_t, struct CUstream_st *) \
    X(upload, cuMemcpyHtoDAsync, "_v2", unsigned long long, const void *, size_t, struct CUstream_st *) \
    X(download, cuMemcpyDtoHAsync, "_v2", void *, unsigned long long, size_t, struct CUstream_st *) \
    X(begin_capture, cuStreamBeginCapture, "_v2", struct CUstream_st *, unsigned) \
    X(end_capture, cuStreamEndCapture, "", struct CUstream_st *, struct CUgraph_st **) \
    X(instantiate, cuGraphInstantiateWithFlags, "", struct CUgraphExec_st **, struct CUgraph_st *, unsigned long long) \
    X(destroy_graph, cuGraphDestroy, "", struct CUgraph_st *) \
    X(destroy_exec, cuGraphExecDestroy, "", struct CUgraphExec_st *) \
    X(launch_graph, cuGraphLaunch, "", struct CUgraphExec_st *, struct CUstream_st *) \
    X(launch, cuLaunchKernel, "", struct CUfunc_st *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
      unsigned, struct CUstream_st *, void **, void **)

#define PEER_NVRTC_CALLS(X) \
    X(version, nvrtcVersion, "", int *, int *) \
    X(create, nvrtcCreateProgram, "", struct _nvrtcProgram **, const char *, const char *, int, const char *const *, \
      const char *const *) \
    X(compile, nvrtcCompileProgram, "", struct _nvrtcProgram *, int, const char *const *) \
    X(cubin_size, nvrtcGetCUBINSize, "", struct _nvrtcProgram *, size_t *) \
    X(cubin, nvrtcGetCUBIN, "", struct _nvrtcProgram *, char *) \
    X(destroy, nvrtcDestroyProgram, "", struct _nvrtcProgram **)

#define PEER_CONSTANTS(X) \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75) \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76) \
    X(CU_STREAM_NON_BLOCKING, 1)
// clang-format on

#endif
