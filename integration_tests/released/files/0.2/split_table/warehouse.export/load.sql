COPY clean.dq_split_loads FROM 'warehouse.export/clean_dq_split_loads.csv' (FORMAT 'csv', allow_quoted_nulls false, force_not_null ('table_name', 'load_key'), quote '"', delimiter ',', header 1);
COPY clean.orders FROM 'warehouse.export/clean_orders.csv' (FORMAT 'csv', allow_quoted_nulls false, quote '"', delimiter ',', header 1);
COPY clean.orders_quarantine FROM 'warehouse.export/clean_orders_quarantine.csv' (FORMAT 'csv', allow_quoted_nulls false, quote '"', delimiter ',', header 1);
COPY orders FROM 'warehouse.export/orders.csv' (FORMAT 'csv', allow_quoted_nulls false, quote '"', delimiter ',', header 1);
