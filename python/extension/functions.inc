/* The files that add functions to the module. */
PY_FUNCTIONS(edit)
PY_FUNCTIONS(adapters)
PY_FUNCTIONS(gradient)
PY_FUNCTIONS(model)
PY_FUNCTIONS(session)
PY_FUNCTIONS(thread_pool)
PY_FUNCTIONS(trainer)
PY_FUNCTIONS(shapes)
