#include "kernels/cuda/stream.h"

#include <stdlib.h>

struct DeviceEvent {
    Device *device;
    cudaEvent_t event;
};

// Non-blocking, so that nothing a library does on stream 0 orders two of our queues.
DeviceStatus stream_create(Device *device, DeviceQueue **queue) {
    DeviceQueue *made = calloc(1, sizeof *made);
    if (!made)
        return device_refuse(DEVICE_OUT_OF_MEMORY, "out of memory for a stream");
    made->device = device;
    const DeviceStatus status = gpu_made(
        device, cudaStreamCreateWithFlags(&made->stream, cudaStreamNonBlocking), "making a stream");
    if (status == DEVICE_OK)
        *queue = made;
    else
        free(made);
    return status;
}

void stream_destroy(DeviceQueue *queue) {
    cudaStreamSynchronize(queue->stream);
    cudaStreamDestroy(queue->stream);
    free(queue);
}

DeviceStatus stream_sync(DeviceQueue *queue) {
    gpu_note(queue->device, cudaStreamSynchronize(queue->stream), "waiting for a stream");
    return gpu_status(queue->device);
}

// CUDA would turn the event into an edge of the graph, and it could no longer be timed.
static bool may_use_events(DeviceQueue *queue) {
    if (queue->capturing)
        gpu_fail(queue->device, DEVICE_FAILED, "an event was used during graph capture");
    return !queue->capturing;
}

void stream_wait(DeviceQueue *queue, DeviceEvent *event) {
    if (may_use_events(queue))
        gpu_note(queue->device, cudaStreamWaitEvent(queue->stream, event->event, 0),
                 "queueing a wait");
}

void stream_copy(DeviceQueue *queue, void *to, const void *from, size_t bytes,
                 CopyDirection direction) {
    const enum cudaMemcpyKind kind =
        direction == COPY_TO_DEVICE ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost;
    gpu_note(queue->device, cudaMemcpyAsync(to, from, bytes, kind, queue->stream),
             "queueing a copy");
}

void stream_zero(DeviceQueue *queue, void *memory, size_t bytes) {
    if (bytes)
        gpu_note(queue->device, cudaMemsetAsync(memory, 0, bytes, queue->stream), "zeroing memory");
}

DeviceStatus event_create(Device *device, DeviceEvent **event) {
    DeviceEvent *made = calloc(1, sizeof *made);
    if (!made)
        return device_refuse(DEVICE_OUT_OF_MEMORY, "out of memory for an event");
    made->device = device;
    const DeviceStatus status = gpu_made(device, cudaEventCreate(&made->event), "making an event");
    if (status == DEVICE_OK)
        *event = made;
    else
        free(made);
    return status;
}

void event_destroy(DeviceEvent *event) {
    cudaEventDestroy(event->event);
    free(event);
}

void event_record(DeviceQueue *queue, DeviceEvent *event) {
    if (may_use_events(queue))
        gpu_note(queue->device, cudaEventRecord(event->event, queue->stream), "recording an event");
}

DeviceStatus event_sync(DeviceEvent *event) {
    gpu_note(event->device, cudaEventSynchronize(event->event), "waiting for an event");
    return gpu_status(event->device);
}

DeviceStatus event_elapsed(DeviceEvent *from, DeviceEvent *to, double *ms) {
    float elapsed = 0;
    gpu_note(from->device, cudaEventElapsedTime(&elapsed, from->event, to->event),
             "timing two events");
    *ms = elapsed;
    return gpu_status(from->device);
}

void capture_begin(DeviceQueue *queue) {
    gpu_note(queue->device, cudaStreamBeginCapture(queue->stream, cudaStreamCaptureModeThreadLocal),
             "starting graph capture");
    queue->capturing = true;
}

DeviceStatus capture_end(DeviceQueue *queue, DeviceGraph **graph) {
    Device *device = queue->device;
    cudaGraph_t recorded = NULL;
    cudaGraphExec_t ready = NULL;
    queue->capturing = false;
    gpu_note(device, cudaStreamEndCapture(queue->stream, &recorded), "ending graph capture");
    DeviceStatus status = gpu_status(device);
    if (status == DEVICE_OK)
        status = gpu_made(device, cudaGraphInstantiateWithFlags(&ready, recorded, 0),
                          "instantiating a graph");
    if (recorded)
        cudaGraphDestroy(recorded);
    if (status != DEVICE_OK)
        return status;
    // Otherwise the first launch pays for it.
    status = gpu_made(device, cudaGraphUpload(ready, queue->stream), "uploading a graph");
    if (status == DEVICE_OK)
        *graph = (DeviceGraph *)ready;
    else
        cudaGraphExecDestroy(ready);
    return status;
}

void capture_launch(DeviceQueue *queue, DeviceGraph *graph) {
    gpu_note(queue->device, cudaGraphLaunch((cudaGraphExec_t)graph, queue->stream),
             "launching a graph");
}

void capture_destroy(DeviceGraph *graph) {
    cudaGraphExecDestroy((cudaGraphExec_t)graph);
}
