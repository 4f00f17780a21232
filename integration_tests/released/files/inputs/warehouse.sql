create table orders (id integer, customer varchar, amount decimal(10, 2), ordered_on date, channel varchar);
insert into orders values
    (1, 'Ana', 10.50, '2024-01-01', 'web'),
    (2, 'Björn', 20.25, '2024-01-02', 'shop'),
    (3, 'Chen', -5.00, '2024-01-03', 'web'),
    (4, 'Dara', 7.75, '2024-01-04', null);
