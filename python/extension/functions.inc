/* The files that add functions to the module. */
PY_FUNCTIONS(model)
PY_FUNCTIONS(session)
