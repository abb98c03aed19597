// What we use of wgpu-native's two headers, so that building needs neither. Names are theirs, with `wgpu_` for `WGPU`.
// A test holds each list against the headers.
//
// webgpu.h is the standard, whose layouts and numbers stay. wgpu.h has wgpu-native's extensions, which may change in
// any release. Those are in the lists named EXTENSION, and extensions.h says when each may be used.
#ifndef PLAIT_BACKENDS_WEBGPU_NATIVE_H
#define PLAIT_BACKENDS_WEBGPU_NATIVE_H

#include <stddef.h>
#include <stdint.h>

// As wgpuGetVersion() gives it: the first release with the stable webgpu.h, and the one whose wgpu.h this file has.
enum { WGPU_NATIVE_VERSION = 29 << 24 | 0 << 16 | 1 << 8 | 1 };

// clang-format off
#define WGPU_HANDLES(X) \
    X(Adapter) X(BindGroup) X(BindGroupLayout) X(Buffer) X(CommandBuffer) X(CommandEncoder) X(ComputePassEncoder) \
    X(ComputePipeline) X(Device) X(Instance) X(PipelineLayout) X(QuerySet) X(Queue) X(ShaderModule)

#define WGPU_CONSTANTS(X) \
    X(AdapterType_DiscreteGPU, 1) X(AdapterType_IntegratedGPU, 2) X(AdapterType_CPU, 3) X(AdapterType_Unknown, 4) \
    X(BackendType_D3D12, 4) X(BackendType_Metal, 5) X(BackendType_Vulkan, 6) \
    X(BufferBindingType_Uniform, 2) X(BufferBindingType_Storage, 3) X(BufferBindingType_ReadOnlyStorage, 4) \
    X(BufferUsage_MapRead, 0x1) X(BufferUsage_MapWrite, 0x2) X(BufferUsage_CopySrc, 0x4) X(BufferUsage_CopyDst, 0x8) \
    X(BufferUsage_Uniform, 0x40) X(BufferUsage_Storage, 0x80) X(BufferUsage_QueryResolve, 0x200) \
    X(CallbackMode_AllowSpontaneous, 3) \
    X(ErrorType_OutOfMemory, 3) \
    X(FeatureName_TimestampQuery, 9) X(FeatureName_Subgroups, 0x12) \
    X(MapAsyncStatus_Success, 1) \
    X(MapMode_Read, 1) X(MapMode_Write, 2) \
    X(PowerPreference_HighPerformance, 2) \
    X(QueryType_Timestamp, 2) \
    X(SType_ShaderSourceWGSL, 2) \
    X(ShaderStage_Compute, 4)

#define WGPU_EXTENSION_CONSTANTS(X) \
    X(InstanceBackend_Primary, 0x2D) \
    X(InstanceFlag_DiscardHalLabels, 4) \
    X(NativeFeature_Immediates, 0x30001) X(NativeFeature_ShaderF64, 0x3001D) X(NativeFeature_Subgroup, 0x30021) \
    X(NativeFeature_SubgroupBarrier, 0x30023) X(NativeFeature_ShaderInt64, 0x30026) \
    X(NativeFeature_ShaderFloat32Atomic, 0x30027) \
    X(SType_InstanceExtras, 0x30004) \
    X(ShaderRuntimeChecks_None, 0)

// X(name, fields), where a field is F(type, name) and T(name) is one of their types. An enum is a uint32_t, and a set
// of flags a uint64_t.
#define WGPU_STRUCTS(X, F, T) \
    X(ChainedStruct, F(const void *, next) F(uint32_t, sType)) \
    X(StringView, F(const char *, data) F(size_t, length)) \
    X(Future, F(uint64_t, id)) \
    X(InstanceDescriptor, F(const void *, nextInChain) F(size_t, requiredFeatureCount) \
      F(const uint32_t *, requiredFeatures) F(const void *, requiredLimits)) \
    X(RequestAdapterOptions, F(const void *, nextInChain) F(uint32_t, featureLevel) F(uint32_t, powerPreference) \
      F(uint32_t, forceFallbackAdapter) F(uint32_t, backendType) F(void *, compatibleSurface)) \
    X(AdapterInfo, F(void *, nextInChain) F(T(StringView), vendor) F(T(StringView), architecture) \
      F(T(StringView), device) F(T(StringView), description) F(uint32_t, backendType) F(uint32_t, adapterType) \
      F(uint32_t, vendorID) F(uint32_t, deviceID) F(uint32_t, subgroupMinSize) F(uint32_t, subgroupMaxSize)) \
    X(Limits, F(void *, nextInChain) F(uint32_t, maxTextureDimension1D) F(uint32_t, maxTextureDimension2D) \
      F(uint32_t, maxTextureDimension3D) F(uint32_t, maxTextureArrayLayers) F(uint32_t, maxBindGroups) \
      F(uint32_t, maxBindGroupsPlusVertexBuffers) F(uint32_t, maxBindingsPerBindGroup) \
      F(uint32_t, maxDynamicUniformBuffersPerPipelineLayout) F(uint32_t, maxDynamicStorageBuffersPerPipelineLayout) \
      F(uint32_t, maxSampledTexturesPerShaderStage) F(uint32_t, maxSamplersPerShaderStage) \
      F(uint32_t, maxStorageBuffersPerShaderStage) F(uint32_t, maxStorageTexturesPerShaderStage) \
      F(uint32_t, maxUniformBuffersPerShaderStage) F(uint64_t, maxUniformBufferBindingSize) \
      F(uint64_t, maxStorageBufferBindingSize) F(uint32_t, minUniformBufferOffsetAlignment) \
      F(uint32_t, minStorageBufferOffsetAlignment) F(uint32_t, maxVertexBuffers) F(uint64_t, maxBufferSize) \
      F(uint32_t, maxVertexAttributes) F(uint32_t, maxVertexBufferArrayStride) \
      F(uint32_t, maxInterStageShaderVariables) F(uint32_t, maxColorAttachments) \
      F(uint32_t, maxColorAttachmentBytesPerSample) F(uint32_t, maxComputeWorkgroupStorageSize) \
      F(uint32_t, maxComputeInvocationsPerWorkgroup) F(uint32_t, maxComputeWorkgroupSizeX) \
      F(uint32_t, maxComputeWorkgroupSizeY) F(uint32_t, maxComputeWorkgroupSizeZ) \
      F(uint32_t, maxComputeWorkgroupsPerDimension) F(uint32_t, maxImmediateSize)) \
    X(QueueDescriptor, WGPU_LABELLED(F, T)) \
    X(DeviceLostCallbackInfo, WGPU_CALLING(F, T, DeviceLostCallback)) \
    X(RequestAdapterCallbackInfo, WGPU_CALLING(F, T, RequestAdapterCallback)) \
    X(RequestDeviceCallbackInfo, WGPU_CALLING(F, T, RequestDeviceCallback)) \
    X(BufferMapCallbackInfo, WGPU_CALLING(F, T, BufferMapCallback)) \
    X(QueueWorkDoneCallbackInfo, WGPU_CALLING(F, T, QueueWorkDoneCallback)) \
    X(UncapturedErrorCallbackInfo, F(const void *, nextInChain) F(T(UncapturedErrorCallback), callback) \
      F(void *, userdata1) F(void *, userdata2)) \
    X(DeviceDescriptor, WGPU_LABELLED(F, T) F(size_t, requiredFeatureCount) F(const uint32_t *, requiredFeatures) \
      F(const T(Limits) *, requiredLimits) F(T(QueueDescriptor), defaultQueue) \
      F(T(DeviceLostCallbackInfo), deviceLostCallbackInfo) \
      F(T(UncapturedErrorCallbackInfo), uncapturedErrorCallbackInfo)) \
    X(BufferDescriptor, WGPU_LABELLED(F, T) F(uint64_t, usage) F(uint64_t, size) F(uint32_t, mappedAtCreation)) \
    X(QuerySetDescriptor, WGPU_LABELLED(F, T) F(uint32_t, type) F(uint32_t, count)) \
    X(ShaderModuleDescriptor, WGPU_LABELLED(F, T)) \
    X(ShaderSourceWGSL, F(T(ChainedStruct), chain) F(T(StringView), code)) \
    X(BufferBindingLayout, F(const void *, nextInChain) F(uint32_t, type) F(uint32_t, hasDynamicOffset) \
      F(uint64_t, minBindingSize)) \
    X(SamplerBindingLayout, F(const void *, nextInChain) F(uint32_t, type)) \
    X(TextureBindingLayout, F(const void *, nextInChain) F(uint32_t, sampleType) F(uint32_t, viewDimension) \
      F(uint32_t, multisampled)) \
    X(StorageTextureBindingLayout, F(const void *, nextInChain) F(uint32_t, access) F(uint32_t, format) \
      F(uint32_t, viewDimension)) \
    X(BindGroupLayoutEntry, F(const void *, nextInChain) F(uint32_t, binding) F(uint64_t, visibility) \
      F(uint32_t, bindingArraySize) F(T(BufferBindingLayout), buffer) F(T(SamplerBindingLayout), sampler) \
      F(T(TextureBindingLayout), texture) F(T(StorageTextureBindingLayout), storageTexture)) \
    X(BindGroupLayoutDescriptor, WGPU_LABELLED(F, T) F(size_t, entryCount) \
      F(const T(BindGroupLayoutEntry) *, entries)) \
    X(BindGroupEntry, F(const void *, nextInChain) F(uint32_t, binding) F(T(Buffer), buffer) F(uint64_t, offset) \
      F(uint64_t, size) F(void *, sampler) F(void *, textureView)) \
    X(BindGroupDescriptor, WGPU_LABELLED(F, T) F(T(BindGroupLayout), layout) F(size_t, entryCount) \
      F(const T(BindGroupEntry) *, entries)) \
    X(PipelineLayoutDescriptor, WGPU_LABELLED(F, T) F(size_t, bindGroupLayoutCount) \
      F(const T(BindGroupLayout) *, bindGroupLayouts) F(uint32_t, immediateSize)) \
    X(ConstantEntry, F(const void *, nextInChain) F(T(StringView), key) F(double, value)) \
    X(ComputeState, F(const void *, nextInChain) F(T(ShaderModule), module) \
      F(T(StringView), entryPoint) F(size_t, constantCount) F(const T(ConstantEntry) *, constants)) \
    X(ComputePipelineDescriptor, WGPU_LABELLED(F, T) F(T(PipelineLayout), layout) \
      F(T(ComputeState), compute)) \
    X(PassTimestampWrites, F(const void *, nextInChain) F(T(QuerySet), querySet) \
      F(uint32_t, beginningOfPassWriteIndex) F(uint32_t, endOfPassWriteIndex)) \
    X(ComputePassDescriptor, WGPU_LABELLED(F, T) F(const T(PassTimestampWrites) *, timestampWrites))
#define WGPU_LABELLED(F, T) F(const void *, nextInChain) F(T(StringView), label)
#define WGPU_CALLING(F, T, function) \
    F(const void *, nextInChain) F(uint32_t, mode) F(T(function), callback) F(void *, userdata1) F(void *, userdata2)

#define WGPU_EXTENSION_STRUCTS(X, F, T) \
    X(NativeDisplayHandle, F(uint32_t, type) F(wgpu_display, data)) \
    X(InstanceExtras, F(T(ChainedStruct), chain) F(uint64_t, backends) F(uint64_t, flags) \
      F(uint32_t, dx12ShaderCompiler) F(uint32_t, gles3MinorVersion) F(uint32_t, glFenceBehaviour) \
      F(T(StringView), dxcPath) F(uint32_t, dxcMaxShaderModel) F(uint32_t, dx12PresentationSystem) \
      F(const void *, budgetForDeviceCreation) F(const void *, budgetForDeviceLoss) \
      F(T(NativeDisplayHandle), displayHandle))

// X(result, name, parameters...)
#define WGPU_CALLBACKS(X, T) \
    X(void, BufferMapCallback, uint32_t, T(StringView), void *, void *) \
    X(void, DeviceLostCallback, const T(Device) *, uint32_t, T(StringView), void *, void *) \
    X(void, QueueWorkDoneCallback, uint32_t, T(StringView), void *, void *) \
    X(void, RequestAdapterCallback, uint32_t, T(Adapter), T(StringView), void *, void *) \
    X(void, RequestDeviceCallback, uint32_t, T(Device), T(StringView), void *, void *) \
    X(void, UncapturedErrorCallback, const T(Device) *, uint32_t, T(StringView), void *, void *)

#define WGPU_CALLS(X, T) \
    X(T(Instance), CreateInstance, const T(InstanceDescriptor) *) \
    X(void, InstanceProcessEvents, T(Instance)) \
    X(T(Future), InstanceRequestAdapter, T(Instance), const T(RequestAdapterOptions) *, T(RequestAdapterCallbackInfo)) \
    X(void, InstanceRelease, T(Instance)) \
    X(uint32_t, AdapterGetInfo, T(Adapter), T(AdapterInfo) *) \
    X(void, AdapterInfoFreeMembers, T(AdapterInfo)) \
    X(uint32_t, AdapterGetLimits, T(Adapter), T(Limits) *) \
    X(uint32_t, AdapterHasFeature, T(Adapter), uint32_t) \
    X(T(Future), AdapterRequestDevice, T(Adapter), const T(DeviceDescriptor) *, T(RequestDeviceCallbackInfo)) \
    X(T(BindGroup), DeviceCreateBindGroup, T(Device), const T(BindGroupDescriptor) *) \
    X(T(BindGroupLayout), DeviceCreateBindGroupLayout, T(Device), const T(BindGroupLayoutDescriptor) *) \
    X(T(Buffer), DeviceCreateBuffer, T(Device), const T(BufferDescriptor) *) \
    X(T(CommandEncoder), DeviceCreateCommandEncoder, T(Device), const T(CommandEncoderDescriptor) *) \
    X(T(ComputePipeline), DeviceCreateComputePipeline, T(Device), const T(ComputePipelineDescriptor) *) \
    X(T(PipelineLayout), DeviceCreatePipelineLayout, T(Device), const T(PipelineLayoutDescriptor) *) \
    X(T(QuerySet), DeviceCreateQuerySet, T(Device), const T(QuerySetDescriptor) *) \
    X(T(ShaderModule), DeviceCreateShaderModule, T(Device), const T(ShaderModuleDescriptor) *) \
    X(T(Queue), DeviceGetQueue, T(Device)) \
    X(void, DeviceRelease, T(Device)) \
    X(void, BindGroupRelease, T(BindGroup)) \
    X(void, BindGroupLayoutRelease, T(BindGroupLayout)) \
    X(void *, BufferGetMappedRange, T(Buffer), size_t, size_t) \
    X(T(Future), BufferMapAsync, T(Buffer), uint64_t, size_t, size_t, T(BufferMapCallbackInfo)) \
    X(void, BufferUnmap, T(Buffer)) \
    X(void, BufferRelease, T(Buffer)) \
    X(void, CommandBufferRelease, T(CommandBuffer)) \
    X(T(ComputePassEncoder), CommandEncoderBeginComputePass, T(CommandEncoder), const T(ComputePassDescriptor) *) \
    X(void, CommandEncoderClearBuffer, T(CommandEncoder), T(Buffer), uint64_t, uint64_t) \
    X(void, CommandEncoderCopyBufferToBuffer, T(CommandEncoder), T(Buffer), uint64_t, T(Buffer), uint64_t, uint64_t) \
    X(void, CommandEncoderResolveQuerySet, T(CommandEncoder), T(QuerySet), uint32_t, uint32_t, T(Buffer), uint64_t) \
    X(T(CommandBuffer), CommandEncoderFinish, T(CommandEncoder), const T(CommandBufferDescriptor) *) \
    X(void, CommandEncoderRelease, T(CommandEncoder)) \
    X(void, ComputePassEncoderDispatchWorkgroups, T(ComputePassEncoder), uint32_t, uint32_t, uint32_t) \
    X(void, ComputePassEncoderSetBindGroup, T(ComputePassEncoder), uint32_t, T(BindGroup), size_t, const uint32_t *) \
    X(void, ComputePassEncoderSetPipeline, T(ComputePassEncoder), T(ComputePipeline)) \
    X(void, ComputePassEncoderSetImmediates, T(ComputePassEncoder), uint32_t, const void *, size_t) \
    X(void, ComputePassEncoderEnd, T(ComputePassEncoder)) \
    X(void, ComputePassEncoderRelease, T(ComputePassEncoder)) \
    X(void, ComputePipelineRelease, T(ComputePipeline)) \
    X(void, PipelineLayoutRelease, T(PipelineLayout)) \
    X(void, QuerySetRelease, T(QuerySet)) \
    X(T(Future), QueueOnSubmittedWorkDone, T(Queue), T(QueueWorkDoneCallbackInfo)) \
    X(void, QueueSubmit, T(Queue), size_t, const T(CommandBuffer) *) \
    X(void, QueueWriteBuffer, T(Queue), T(Buffer), uint64_t, const void *, size_t) \
    X(void, QueueRelease, T(Queue)) \
    X(void, ShaderModuleRelease, T(ShaderModule))

// The first must be there. A later release may lack the others.
#define WGPU_EXTENSION_CALLS(X, T) \
    X(uint32_t, GetVersion, void) \
    X(size_t, InstanceEnumerateAdapters, T(Instance), const T(InstanceEnumerateAdapterOptions) *, T(Adapter) *) \
    X(T(ShaderModule), DeviceCreateShaderModuleTrusted, T(Device), const T(ShaderModuleDescriptor) *, uint64_t) \
    X(uint32_t, DevicePoll, T(Device), uint32_t, const uint64_t *) \
    X(float, QueueGetTimestampPeriod, T(Queue))

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and declarators
#define WGPU_OURS(name) wgpu_##name
#define WGPU_HANDLE(name) typedef struct WGPU##name##Impl *wgpu_##name;
#define WGPU_CONSTANT(name, value) wgpu_##name = (value),
#define WGPU_NAME_STRUCT(name, ...) typedef struct wgpu_##name wgpu_##name;
#define WGPU_CALLBACK(result, name, ...) typedef result (*wgpu_##name)(__VA_ARGS__);
#define WGPU_FIELD(type, name) type name;
#define WGPU_STRUCT(name, fields) struct wgpu_##name { fields };
#define WGPU_CALL(result, name, ...) result (*name)(__VA_ARGS__);
// NOLINTEND(bugprone-macro-parentheses)

typedef void wgpu_InstanceEnumerateAdapterOptions, wgpu_CommandEncoderDescriptor, wgpu_CommandBufferDescriptor;
typedef struct wgpu_display { void *connection; int screen; } wgpu_display; // the largest member of a union
WGPU_HANDLES(WGPU_HANDLE)
enum { WGPU_CONSTANTS(WGPU_CONSTANT) WGPU_EXTENSION_CONSTANTS(WGPU_CONSTANT) };
WGPU_STRUCTS(WGPU_NAME_STRUCT, WGPU_FIELD, WGPU_OURS)
WGPU_EXTENSION_STRUCTS(WGPU_NAME_STRUCT, WGPU_FIELD, WGPU_OURS)
WGPU_CALLBACKS(WGPU_CALLBACK, WGPU_OURS)
WGPU_STRUCTS(WGPU_STRUCT, WGPU_FIELD, WGPU_OURS) // NOLINT(clang-analyzer-optin.performance.Padding): their layout
WGPU_EXTENSION_STRUCTS(WGPU_STRUCT, WGPU_FIELD, WGPU_OURS)

typedef struct wgpu_calls {
    WGPU_CALLS(WGPU_CALL, WGPU_OURS)
    WGPU_EXTENSION_CALLS(WGPU_CALL, WGPU_OURS)
} wgpu_calls;
// clang-format on

#endif
