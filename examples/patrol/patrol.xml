<!-- A robot drives from waypoint to waypoint, inspects each, and docks when its battery is low. -->
<root BTCPP_format="4" main_tree_to_execute="Patrol">
  <BehaviorTree ID="Patrol">
    <PipelineSequence>
      <RateController hz="0.1">
        <PublishPose/>
      </RateController>
      <WhileDoElse>
        <IsBatteryLow/>
        <Dock/>
        <Sequence name="leg">
          <RetryUntilSuccessful num_attempts="-1">
            <Delay delay_msec="200">
              <IsLocalized/>
            </Delay>
          </RetryUntilSuccessful>
          <NextWaypoint place="{waypoint}"/>
          <RecoveryNode number_of_retries="2">
            <ReactiveSequence>
              <Inverter>
                <IsBlocked/>
              </Inverter>
              <Sequence>
                <DriveTo place="{waypoint}"/>
                <Inspect/>
              </Sequence>
            </ReactiveSequence>
            <RoundRobin wrap_around="true">
              <Honk/>
              <Reverse/>
            </RoundRobin>
          </RecoveryNode>
          <Fallback>
            <Upload/>
            <SaveLocally/>
          </Fallback>
          <Script code="patrolled := true"/>
        </Sequence>
      </WhileDoElse>
    </PipelineSequence>
  </BehaviorTree>
  <TreeNodesModel>
    <Condition ID="IsBatteryLow"/>
    <Condition ID="IsBlocked"/>
    <Condition ID="IsLocalized"/>
    <Condition ID="PublishPose"/>
    <Action ID="DriveTo"><input_port name="place"/></Action>
    <Action ID="NextWaypoint"><output_port name="place"/></Action>
    <Action ID="Inspect"/>
  </TreeNodesModel>
</root>
