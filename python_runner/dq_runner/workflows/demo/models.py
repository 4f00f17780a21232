"""The shop's warehouse as Hop models it: a small vault, and a star on top."""

VAULT = """<data-vault-model>
  <configuration><targetDatabase>SHOP</targetDatabase><hashKeyDataType>HEX</hashKeyDataType></configuration>
  <tables>
    <table>
      <name>hub_customer</name><tableType>HUB</tableType><hashKeyFieldName>customer_hk</hashKeyFieldName>
      <businessKeys><name>customer_id</name><dataType>Integer</dataType></businessKeys>
      <recordSources><recordSource>customers</recordSource></recordSources>
    </table>
    <table>
      <name>sat_customer</name><tableType>SATELLITE</tableType><hub>hub_customer</hub>
      <recordSource>customers</recordSource>
      <attributes><name>email</name><dataType>String</dataType></attributes>
      <attributes><name>country</name><dataType>String</dataType></attributes>
    </table>
    <table>
      <name>hub_order</name><tableType>HUB</tableType><hashKeyFieldName>order_hk</hashKeyFieldName>
      <businessKeys><name>order_id</name><dataType>Integer</dataType></businessKeys>
      <recordSources><recordSource>orders</recordSource></recordSources>
    </table>
    <table>
      <name>sat_order</name><tableType>SATELLITE</tableType><hub>hub_order</hub>
      <recordSource>orders</recordSource>
      <attributes><name>status</name><dataType>String</dataType></attributes>
      <attributes><name>amount</name><dataType>Number</dataType><length>7</length><precision>2</precision></attributes>
    </table>
    <table>
      <name>hub_product</name><tableType>HUB</tableType><hashKeyFieldName>product_hk</hashKeyFieldName>
      <businessKeys><name>product_id</name><dataType>Integer</dataType></businessKeys>
      <recordSources><recordSource>products</recordSource></recordSources>
    </table>
  </tables>
</data-vault-model>
"""

STAR = """<dimensional-model>
  <configuration><targetDatabase>SHOP</targetDatabase></configuration>
  <tables>
    <table>
      <name>d_customer</name><tableType>DIMENSION</tableType>
      <sourceSql>select h.customer_id, s.email, s.country
        from hub_customer h join sat_customer s on s.customer_hk = h.customer_hk</sourceSql>
      <natural_keys><natural_key><fieldName>customer_id</fieldName></natural_key></natural_keys>
      <attributes>
        <attribute><fieldName>email</fieldName></attribute>
        <attribute><fieldName>country</fieldName></attribute>
      </attributes>
    </table>
    <table>
      <name>f_orders</name><tableType>FACT</tableType>
      <sourceSql>select h.order_id, s.amount from hub_order h join sat_order s on s.order_hk = h.order_hk</sourceSql>
      <key_fields><key_field><fieldName>order_id</fieldName></key_field></key_fields>
      <measures><measure><fieldName>amount</fieldName></measure></measures>
    </table>
    <table>
      <name>f_revenue</name><tableType>FACT</tableType>
      <sourceSql>select status, sum(amount) as revenue from sat_order group by status</sourceSql>
      <key_fields><key_field><fieldName>status</fieldName></key_field></key_fields>
      <measures><measure><fieldName>revenue</fieldName></measure></measures>
    </table>
  </tables>
</dimensional-model>
"""
