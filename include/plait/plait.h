/* plait runs, checks and differentiates ONNX models. This header brings in the whole API, whose
 * conventions are set out in base.h. */
#ifndef PLAIT_PLAIT_H
#define PLAIT_PLAIT_H

#include "plait/adapters.h"
#include "plait/base.h"
#include "plait/builder.h"
#include "plait/dataset.h"
#include "plait/derivative.h"
#include "plait/device.h"
#include "plait/edit.h"
#include "plait/files.h"
#include "plait/generate.h"
#include "plait/gradient.h"
#include "plait/inspect.h"
#include "plait/model.h"
#include "plait/nested.h"
#include "plait/operator.h"
#include "plait/pictures.h"
#include "plait/session.h"
#include "plait/shapes.h"
#include "plait/thread_pool.h"
#include "plait/train.h"
#include "plait/value.h"
#include "plait/weights.h"

#endif
