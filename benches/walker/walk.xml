<root BTCPP_format="4">
  <BehaviorTree ID="Walker">
    <ReactiveFallback>
      <Condition ID="HasArrived"/>
      <WhileDoElse>
        <Condition ID="IsLeftOfTarget"/>
        <GoRight/>
        <GoUp/>
      </WhileDoElse>
    </ReactiveFallback>
  </BehaviorTree>
</root>
