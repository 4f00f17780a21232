{{ dq.history_model() }}
