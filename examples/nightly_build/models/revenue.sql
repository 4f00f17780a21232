select day, sum(amount) as amount
from {{ ref('orders') }}
where status = 'paid'
group by day
