/* Android's Neural Networks API, as libneuralnetworks.so gives it on Linux.
 *
 * Build a model, compile it, and run executions of the compilation. Each int result is a
 * ResultCode. Times are in nanoseconds. Freeing NULL does nothing. */
#ifndef VEERY_ANDROID_NEURAL_NETWORKS_H_
#define VEERY_ANDROID_NEURAL_NETWORKS_H_

#include "NeuralNetworksTypes.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The runtime and its devices, whose handles and strings last as long as the process. */

int64_t ANeuralNetworks_getRuntimeFeatureLevel(void);
uint64_t ANeuralNetworks_getDefaultLoopTimeout(void);
uint64_t ANeuralNetworks_getMaximumLoopTimeout(void);
int ANeuralNetworks_getDeviceCount(uint32_t* count);
int ANeuralNetworks_getDevice(uint32_t index, ANeuralNetworksDevice** device);
int ANeuralNetworksDevice_getName(const ANeuralNetworksDevice* device, const char** name);
int ANeuralNetworksDevice_getType(const ANeuralNetworksDevice* device, int32_t* type);
int ANeuralNetworksDevice_getVersion(const ANeuralNetworksDevice* device, const char** version);
int ANeuralNetworksDevice_getFeatureLevel(const ANeuralNetworksDevice* device, int64_t* level);
int ANeuralNetworksDevice_wait(const ANeuralNetworksDevice* device);

/* Memory. */

/* Maps a file as mmap() does. The descriptor may be closed afterwards. */
int ANeuralNetworksMemory_createFromFd(size_t size, int protect, int fd, size_t offset,
                                       ANeuralNetworksMemory** memory);
/* Always fails: Linux has no such buffers. */
int ANeuralNetworksMemory_createFromAHardwareBuffer(const AHardwareBuffer* buffer,
                                                    ANeuralNetworksMemory** memory);
/* Opaque memory, only for the roles described. Bind it with an offset and a length of 0. */
int ANeuralNetworksMemory_createFromDesc(const ANeuralNetworksMemoryDesc* description,
                                         ANeuralNetworksMemory** memory);
/* The two must have the same size or shape. */
int ANeuralNetworksMemory_copy(const ANeuralNetworksMemory* from, const ANeuralNetworksMemory* to);
void ANeuralNetworksMemory_free(ANeuralNetworksMemory* memory);

int ANeuralNetworksMemoryDesc_create(ANeuralNetworksMemoryDesc** description);
/* `frequency` is above 0 and at most 1. */
int ANeuralNetworksMemoryDesc_addInputRole(ANeuralNetworksMemoryDesc* description,
                                           const ANeuralNetworksCompilation* compilation,
                                           uint32_t index, float frequency);
int ANeuralNetworksMemoryDesc_addOutputRole(ANeuralNetworksMemoryDesc* description,
                                            const ANeuralNetworksCompilation* compilation,
                                            uint32_t index, float frequency);
int ANeuralNetworksMemoryDesc_setDimensions(ANeuralNetworksMemoryDesc* description, uint32_t rank,
                                            const uint32_t* dimensions);
int ANeuralNetworksMemoryDesc_finish(ANeuralNetworksMemoryDesc* description);
void ANeuralNetworksMemoryDesc_free(ANeuralNetworksMemoryDesc* description);

/* Models. Operands are numbered from 0 as they are added. */

int ANeuralNetworksModel_create(ANeuralNetworksModel** model);
int ANeuralNetworksModel_addOperand(ANeuralNetworksModel* model,
                                    const ANeuralNetworksOperandType* type);
/* Copies up to 128 bytes; a longer buffer must be kept. NULL and 0 omit an optional operand. */
int ANeuralNetworksModel_setOperandValue(ANeuralNetworksModel* model, int32_t index,
                                         const void* buffer, size_t length);
int ANeuralNetworksModel_setOperandValueFromMemory(ANeuralNetworksModel* model, int32_t index,
                                                   const ANeuralNetworksMemory* memory,
                                                   size_t offset, size_t length);
/* `value` must be finished. */
int ANeuralNetworksModel_setOperandValueFromModel(ANeuralNetworksModel* model, int32_t index,
                                                  const ANeuralNetworksModel* value);
int ANeuralNetworksModel_setOperandSymmPerChannelQuantParams(
    ANeuralNetworksModel* model, int32_t index,
    const ANeuralNetworksSymmPerChannelQuantParams* scales);
/* Operations may be added in any order. */
int ANeuralNetworksModel_addOperation(ANeuralNetworksModel* model,
                                      ANeuralNetworksOperationType type, uint32_t input_count,
                                      const uint32_t* inputs, uint32_t output_count,
                                      const uint32_t* outputs);
int ANeuralNetworksModel_identifyInputsAndOutputs(ANeuralNetworksModel* model, uint32_t input_count,
                                                  const uint32_t* inputs, uint32_t output_count,
                                                  const uint32_t* outputs);
int ANeuralNetworksModel_relaxComputationFloat32toFloat16(ANeuralNetworksModel* model, bool allow);
/* Checks the model, which can then no longer change. */
int ANeuralNetworksModel_finish(ANeuralNetworksModel* model);
/* For each operation, as they were added: whether any of the devices runs it. */
int ANeuralNetworksModel_getSupportedOperationsForDevices(
    const ANeuralNetworksModel* model, const ANeuralNetworksDevice* const* devices,
    uint32_t device_count, bool* supported);
void ANeuralNetworksModel_free(ANeuralNetworksModel* model);

/* Compilations. Any number of threads may run executions of a finished one. */

int ANeuralNetworksCompilation_create(ANeuralNetworksModel* model,
                                      ANeuralNetworksCompilation** compilation);
/* Finishing fails unless these devices run every operation. */
int ANeuralNetworksCompilation_createForDevices(ANeuralNetworksModel* model,
                                                const ANeuralNetworksDevice* const* devices,
                                                uint32_t device_count,
                                                ANeuralNetworksCompilation** compilation);
/* These four are checked, and have no effect. The last needs exactly one chosen device. */
int ANeuralNetworksCompilation_setPreference(ANeuralNetworksCompilation* compilation,
                                             int32_t preference);
int ANeuralNetworksCompilation_setPriority(ANeuralNetworksCompilation* compilation, int priority);
int ANeuralNetworksCompilation_setCaching(ANeuralNetworksCompilation* compilation,
                                          const char* directory, const uint8_t* token);
int ANeuralNetworksCompilation_setTimeout(ANeuralNetworksCompilation* compilation,
                                          uint64_t duration);
int ANeuralNetworksCompilation_finish(ANeuralNetworksCompilation* compilation);
int ANeuralNetworksCompilation_getPreferredMemoryAlignmentForInput(
    const ANeuralNetworksCompilation* compilation, uint32_t index, uint32_t* alignment);
int ANeuralNetworksCompilation_getPreferredMemoryAlignmentForOutput(
    const ANeuralNetworksCompilation* compilation, uint32_t index, uint32_t* alignment);
int ANeuralNetworksCompilation_getPreferredMemoryPaddingForInput(
    const ANeuralNetworksCompilation* compilation, uint32_t index, uint32_t* padding);
int ANeuralNetworksCompilation_getPreferredMemoryPaddingForOutput(
    const ANeuralNetworksCompilation* compilation, uint32_t index, uint32_t* padding);
void ANeuralNetworksCompilation_free(ANeuralNetworksCompilation* compilation);

/* Executions. An index is a position among the model's inputs or outputs. Each is bound once;
 * `type` fills in unknown dimensions, or is NULL. A NULL buffer of length 0 omits the operand. */

int ANeuralNetworksExecution_create(ANeuralNetworksCompilation* compilation,
                                    ANeuralNetworksExecution** execution);
/* Allows buffers that are longer than their operands. Call it before binding any. */
int ANeuralNetworksExecution_enableInputAndOutputPadding(ANeuralNetworksExecution* execution,
                                                         bool enable);
int ANeuralNetworksExecution_setInput(ANeuralNetworksExecution* execution, int32_t index,
                                      const ANeuralNetworksOperandType* type, const void* buffer,
                                      size_t length);
int ANeuralNetworksExecution_setOutput(ANeuralNetworksExecution* execution, int32_t index,
                                       const ANeuralNetworksOperandType* type, void* buffer,
                                       size_t length);
int ANeuralNetworksExecution_setInputFromMemory(ANeuralNetworksExecution* execution, int32_t index,
                                                const ANeuralNetworksOperandType* type,
                                                const ANeuralNetworksMemory* memory, size_t offset,
                                                size_t length);
int ANeuralNetworksExecution_setOutputFromMemory(ANeuralNetworksExecution* execution, int32_t index,
                                                 const ANeuralNetworksOperandType* type,
                                                 const ANeuralNetworksMemory* memory, size_t offset,
                                                 size_t length);
/* Lets it compute more than once, with the same bindings. */
int ANeuralNetworksExecution_setReusable(ANeuralNetworksExecution* execution, bool reusable);
/* For each WHILE loop. */
int ANeuralNetworksExecution_setLoopTimeout(ANeuralNetworksExecution* execution, uint64_t duration);
/* These two need a compilation for exactly one chosen device. A duration of 0 is no limit. */
int ANeuralNetworksExecution_setTimeout(ANeuralNetworksExecution* execution, uint64_t duration);
int ANeuralNetworksExecution_setMeasureTiming(ANeuralNetworksExecution* execution, bool measure);

int ANeuralNetworksExecution_compute(ANeuralNetworksExecution* execution);
/* A burst takes executions of its own compilation, one at a time. */
int ANeuralNetworksExecution_burstCompute(ANeuralNetworksExecution* execution,
                                          ANeuralNetworksBurst* burst);
/* Returns at once. Waiting for the event gives the result. */
int ANeuralNetworksExecution_startCompute(ANeuralNetworksExecution* execution,
                                          ANeuralNetworksEvent** event);
/* The same, once all the dependencies have succeeded. The outputs' shapes must be known.
 * `duration` is a timeout that starts then. */
int ANeuralNetworksExecution_startComputeWithDependencies(
    ANeuralNetworksExecution* execution, const ANeuralNetworksEvent* const* dependencies,
    uint32_t dependency_count, uint64_t duration, ANeuralNetworksEvent** event);

/* After computing. For an output whose buffer was too short, these two give their answer and
 * ANEURALNETWORKS_OUTPUT_INSUFFICIENT_SIZE. */
int ANeuralNetworksExecution_getOutputOperandRank(ANeuralNetworksExecution* execution,
                                                  int32_t index, uint32_t* rank);
int ANeuralNetworksExecution_getOutputOperandDimensions(ANeuralNetworksExecution* execution,
                                                        int32_t index, uint32_t* dimensions);
int ANeuralNetworksExecution_getDuration(const ANeuralNetworksExecution* execution, int32_t code,
                                         uint64_t* duration);
void ANeuralNetworksExecution_free(ANeuralNetworksExecution* execution);

int ANeuralNetworksBurst_create(ANeuralNetworksCompilation* compilation,
                                ANeuralNetworksBurst** burst);
void ANeuralNetworksBurst_free(ANeuralNetworksBurst* burst);

/* Events. */

/* An event that happens when the descriptor, which is duplicated, becomes readable. */
int ANeuralNetworksEvent_createFromSyncFenceFd(int fd, ANeuralNetworksEvent** event);
/* A new duplicate of that descriptor. An execution's event has none. */
int ANeuralNetworksEvent_getSyncFenceFd(const ANeuralNetworksEvent* event, int* fd);
int ANeuralNetworksEvent_wait(ANeuralNetworksEvent* event);
/* Waits for an execution's event first. */
void ANeuralNetworksEvent_free(ANeuralNetworksEvent* event);

#ifdef __cplusplus
}
#endif

#endif
