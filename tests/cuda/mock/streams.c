/* Streams, events and graphs. All are lists of work, or places in one. */
#include "parts.h"

typedef struct work {
    CUresult (*run)(const void *arguments);
    void *arguments;
    size_t size;
} work;

typedef struct list {
    work *items;
    size_t count;
} list;

static void append(list *self, work item) {
    item.arguments = memcpy(malloc(item.size), item.arguments, item.size);
    if ((self->count & (self->count - 1)) == 0)
        self->items = reallocarray(self->items, 2 * self->count + 1, sizeof item);
    self->items[self->count++] = item;
}

static void append_all(list *self, const list *other) {
    for (size_t i = 0; i < other->count; i++)
        append(self, other->items[i]);
}

static void clear(list *self) {
    while (self->count > 0)
        free(self->items[--self->count].arguments);
    free(self->items);
    self->items = NULL;
}

/* Streams */

struct CUgraph_st {
    list nodes;
    bool is_spoilt;
};

struct CUstream_st {
    CUcontext context; /* NULL for the default stream. */
    list pending;
    size_t given, done; /* Items, since it was made. */
    CUgraph capture;
};

static struct CUstream_st default_stream;
static _Thread_local CUstream capturing;

bool spoil_capture(void) {
    if (capturing) capturing->capture->is_spoilt = true;
    return capturing;
}

static CUstream or_default(CUstream stream) {
    return stream && stream != CU_STREAM_LEGACY ? stream : &default_stream;
}

static bool is_foreign(CUstream stream) {
    return stream->context && stream->context != current_context();
}

CUresult enqueue(CUstream stream, CUresult (*run)(const void *arguments), const void *arguments,
                 size_t size) {
    stream = or_default(stream);
    if (is_foreign(stream)) return CUDA_ERROR_INVALID_HANDLE;
    CUgraph graph = stream->capture;
    if (graph && graph->is_spoilt) return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    append(graph ? &graph->nodes : &stream->pending, (work){run, (void *)arguments, size});
    stream->given += !graph;
    return CUDA_SUCCESS;
}

/* Does the stream's work up to the item numbered `end`. After a failure, that is only dropped. */
static CUresult drain(CUstream stream, size_t end) {
    CUresult result = CUDA_SUCCESS;
    for (size_t first = stream->given - stream->pending.count; stream->done < end; stream->done++) {
        const work *item = &stream->pending.items[stream->done - first];
        if (!result) result = item->run(item->arguments);
    }
    if (stream->done == stream->given) clear(&stream->pending);
    return result;
}

CUresult cuStreamCreate(CUstream *phStream, unsigned Flags) {
    ENTER(CONTEXT);
    if (Flags != CU_STREAM_NON_BLOCKING) return CUDA_ERROR_NOT_SUPPORTED;
    *phStream = create(sizeof **phStream);
    (*phStream)->context = current_context();
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream hStream) {
    ENTER(NO_CAPTURE);
    CUstream stream = or_default(hStream);
    return is_foreign(stream) ? CUDA_ERROR_INVALID_HANDLE : drain(stream, stream->given);
}

CUresult cuStreamDestroy(CUstream hStream) {
    ENTER(NO_CAPTURE);
    clear(&hStream->pending);
    destroy(hStream);
    return CUDA_SUCCESS;
}

/* Events */

struct CUevent_st {
    CUstream stream;
    size_t end;
};

CUresult cuEventCreate(CUevent *phEvent, unsigned Flags) {
    ENTER(CONTEXT);
    *phEvent = create(sizeof **phEvent);
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent hEvent) {
    ENTER(CONTEXT);
    destroy(hEvent);
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream) {
    ENTER(NO_CAPTURE);
    *hEvent = (struct CUevent_st){or_default(hStream), or_default(hStream)->given};
    return CUDA_SUCCESS;
}

static CUresult run_wait(const void *arguments) {
    const struct CUevent_st *event = arguments;
    return event->stream ? drain(event->stream, event->end) : CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned Flags) {
    ENTER(NO_CAPTURE);
    return enqueue(hStream, run_wait, hEvent, sizeof *hEvent);
}

/* Graphs */

struct CUgraphExec_st {
    list nodes;
};

CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode mode) {
    ENTER(NO_CAPTURE);
    if (or_default(hStream) == &default_stream) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    if (hStream->capture) return CUDA_ERROR_ILLEGAL_STATE;
    if (mode != CU_STREAM_CAPTURE_MODE_THREAD_LOCAL) return CUDA_ERROR_NOT_SUPPORTED;
    hStream->capture = create(sizeof *hStream->capture);
    capturing = hStream;
    return CUDA_SUCCESS;
}

static void destroy_graph(CUgraph graph) {
    clear(&graph->nodes);
    destroy(graph);
}

/* The capture ends even if it fails. */
CUresult cuStreamEndCapture(CUstream hStream, CUgraph *phGraph) {
    __attribute__((cleanup(unlock), unused)) int held = lock();
    *phGraph = NULL;
    if (!hStream->capture) return CUDA_ERROR_ILLEGAL_STATE;
    if (hStream != capturing) return CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
    CUgraph graph = hStream->capture;
    CUresult result =
        graph->is_spoilt ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : refusal_of(__func__, CONTEXT);
    hStream->capture = NULL;
    capturing = NULL;
    if (result)
        destroy_graph(graph);
    else
        *phGraph = graph;
    return result;
}

CUresult cuGraphDestroy(CUgraph hGraph) {
    ENTER(CONTEXT);
    destroy_graph(hGraph);
    return CUDA_SUCCESS;
}

CUresult cuGraphInstantiate(CUgraphExec *phGraphExec, CUgraph hGraph, unsigned long long flags) {
    ENTER(NO_CAPTURE);
    if (flags) return CUDA_ERROR_NOT_SUPPORTED;
    *phGraphExec = create(sizeof **phGraphExec);
    append_all(&(*phGraphExec)->nodes, &hGraph->nodes);
    return CUDA_SUCCESS;
}

CUresult cuGraphExecUpdate(CUgraphExec hGraphExec, CUgraph hGraph,
                           CUgraphExecUpdateResultInfo *resultInfo) {
    ENTER(NO_CAPTURE);
    *resultInfo = (CUgraphExecUpdateResultInfo){CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED};
    if (hGraphExec->nodes.count != hGraph->nodes.count) return CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE;
    resultInfo->result = CU_GRAPH_EXEC_UPDATE_SUCCESS;
    clear(&hGraphExec->nodes);
    append_all(&hGraphExec->nodes, &hGraph->nodes);
    return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec hGraphExec) {
    ENTER(NO_CAPTURE);
    clear(&hGraphExec->nodes);
    destroy(hGraphExec);
    return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream) {
    ENTER(NO_CAPTURE);
    CUstream stream = or_default(hStream);
    if (!hGraphExec || is_foreign(stream)) return CUDA_ERROR_INVALID_HANDLE;
    append_all(&stream->pending, &hGraphExec->nodes);
    stream->given += hGraphExec->nodes.count;
    return CUDA_SUCCESS;
}
