CREATE SCHEMA clean;
CREATE TABLE clean.dq_split_loads(table_name VARCHAR, load_key VARCHAR, digest VARCHAR, run_id VARCHAR, written_at TIMESTAMP WITH TIME ZONE DEFAULT(current_timestamp), PRIMARY KEY(table_name, load_key));
CREATE TABLE clean.orders(id INTEGER, customer VARCHAR, amount DECIMAL(10,2), ordered_on DATE, channel VARCHAR);
CREATE TABLE clean.orders_quarantine(id INTEGER, customer VARCHAR, amount DECIMAL(10,2), ordered_on DATE, channel VARCHAR, _dq_errors VARCHAR[], _dq_unread VARCHAR, _dq_run_id VARCHAR, _dq_quarantined_at TIMESTAMP);
CREATE TABLE orders(id INTEGER, customer VARCHAR, amount DECIMAL(10,2), ordered_on DATE, channel VARCHAR);

