<?xml version="1.0"?>
<!--
  An electric Aerosonde. The numbers are those of Beard and McLain, "Small Unmanned Aircraft: Theory and Practice", as
  their repository randybeard/mavsim_public gives them. docs/shadow.md lists what is ours: the parasitic drag, the
  stall angle, the servos and the trim.
-->
<fdm_config name="aerosonde" version="2.0" release="BETA">
  <metrics>
    <wingarea unit="M2">0.55</wingarea>
    <wingspan unit="M">2.8956</wingspan>
    <chord unit="M">0.18994</chord>
    <location name="AERORP" unit="M"> <x>0</x> <y>0</y> <z>0</z> </location>
  </metrics>

  <mass_balance>
    <ixx unit="KG*M2">0.8244</ixx>
    <iyy unit="KG*M2">1.135</iyy>
    <izz unit="KG*M2">1.759</izz>
    <ixz unit="KG*M2">-0.1204</ixz>
    <emptywt unit="KG">10</emptywt>
    <location name="CG" unit="M"> <x>0</x> <y>0</y> <z>0</z> </location>
  </mass_balance>

  <ground_reactions/>

  <!-- The last of the 11 kg is a tank that feeds nothing, so that a choice of battery can be flown as a fuel load. -->
  <propulsion>
    <tank type="FUEL">
      <location unit="M"> <x>0</x> <y>0</y> <z>0</z> </location>
      <capacity unit="KG">2</capacity>
      <contents unit="KG">1</contents>
    </tank>
  </propulsion>

  <!--
    Centred sticks are the trim for 25 m/s, and each lag starts from it. The lags are written out because JSBSim's own
    filters keep the time step that held when the file was loaded.
  -->
  <flight_control name="servos and motor">
    <property value="0">fcs/throttle-cmd-norm</property>
    <property value="0.596">fcs/throttle-lagged</property>
    <property value="0">fcs/aileron-servo</property>
    <property value="0">fcs/elevator-servo</property>
    <property value="0">fcs/rudder-servo</property>
    <channel name="surfaces">
      <fcs_function name="fcs/servo-share">
        <function>
          <difference>
            <value>1</value>
            <exp> <quotient> <property>simulation/dt</property> <value>-0.05</value> </quotient> </exp>
          </difference>
        </function>
      </fcs_function>
      <fcs_function name="fcs/aileron-servo">
        <function>
          <sum>
            <property>fcs/aileron-servo</property>
            <product>
              <property>fcs/servo-share</property>
              <difference> <property>fcs/aileron-cmd-norm</property> <property>fcs/aileron-servo</property> </difference>
            </product>
          </sum>
        </function>
      </fcs_function>
      <fcs_function name="fcs/aileron-rad">
        <function> <sum> <value>0.0056</value> <product> <value>0.35</value> <property>fcs/aileron-servo</property> </product> </sum> </function>
      </fcs_function>
      <fcs_function name="fcs/elevator-servo">
        <function>
          <sum>
            <property>fcs/elevator-servo</property>
            <product>
              <property>fcs/servo-share</property>
              <difference> <property>fcs/elevator-cmd-norm</property> <property>fcs/elevator-servo</property> </difference>
            </product>
          </sum>
        </function>
      </fcs_function>
      <fcs_function name="fcs/elevator-rad">
        <function> <sum> <value>-0.1365</value> <product> <value>0.6</value> <property>fcs/elevator-servo</property> </product> </sum> </function>
      </fcs_function>
      <fcs_function name="fcs/rudder-servo">
        <function>
          <sum>
            <property>fcs/rudder-servo</property>
            <product>
              <property>fcs/servo-share</property>
              <difference> <property>fcs/rudder-cmd-norm</property> <property>fcs/rudder-servo</property> </difference>
            </product>
          </sum>
        </function>
      </fcs_function>
      <fcs_function name="fcs/rudder-rad">
        <function> <sum> <value>-0.001</value> <product> <value>0.35</value> <property>fcs/rudder-servo</property> </product> </sum> </function>
      </fcs_function>
    </channel>

    <!-- In SI units. The speed controller takes the root of the stick, which makes thrust nearly linear in it. -->
    <channel name="motor">
      <fcs_function name="fcs/motor-share">
        <function>
          <difference>
            <value>1</value>
            <exp> <quotient> <property>simulation/dt</property> <value>-0.15</value> </quotient> </exp>
          </difference>
        </function>
      </fcs_function>
      <fcs_function name="fcs/throttle-lagged">
        <function>
          <sum>
            <property>fcs/throttle-lagged</property>
            <product>
              <property>fcs/motor-share</property>
              <difference> <property>fcs/throttle-cmd-norm</property> <property>fcs/throttle-lagged</property> </difference>
            </product>
          </sum>
        </function>
      </fcs_function>
      <fcs_function name="fcs/motor-volts">
        <function>
          <product>
            <value>44.4</value>
            <sqrt> <max> <value>0</value> <property>fcs/throttle-lagged</property> </max> </sqrt>
          </product>
        </function>
      </fcs_function>
      <pure_gain name="fcs/density">
        <input>atmosphere/rho-slugs_ft3</input>
        <gain>515.3788</gain>
      </pure_gain>
      <!-- Airspeed over the propeller's diameter D of 0.508 m: the advance ratio J times the revolutions a second n. -->
      <pure_gain name="fcs/inflow">
        <input>velocities/vt-fps</input>
        <gain>0.6</gain>
      </pure_gain>
      <!--
        The motor's torque K·((U − 2πK·n)/R − i0) balances the propeller's ρ·n²·D⁵·(0.00523 + 0.00497·J − 0.01664·J²),
        with K = 0.065857 V·s (145 rpm/V), R = 0.042 Ω and i0 = 1.5 A. That is a·n² + b·n = c.
      -->
      <pure_gain name="fcs/balance-a">
        <input>fcs/density</input>
        <gain>1.769376e-4</gain>
      </pure_gain>
      <fcs_function name="fcs/balance-b">
        <function>
          <sum>
            <value>0.648841</value>
            <product> <value>1.681415e-4</value> <property>fcs/density</property> <property>fcs/inflow</property> </product>
          </sum>
        </function>
      </fcs_function>
      <fcs_function name="fcs/balance-c">
        <function>
          <sum>
            <value>-0.098786</value>
            <product> <value>1.568029</value> <property>fcs/motor-volts</property> </product>
            <product> <value>5.629526e-4</value> <property>fcs/density</property> <property>fcs/inflow</property> <property>fcs/inflow</property> </product>
          </sum>
        </function>
      </fcs_function>
      <fcs_function name="fcs/revolutions">
        <function>
          <quotient>
            <difference>
              <sqrt>
                <sum>
                  <product> <property>fcs/balance-b</property> <property>fcs/balance-b</property> </product>
                  <product> <value>4</value> <property>fcs/balance-a</property> <property>fcs/balance-c</property> </product>
                </sum>
              </sqrt>
              <property>fcs/balance-b</property>
            </difference>
            <product> <value>2</value> <property>fcs/balance-a</property> </product>
          </quotient>
        </function>
      </fcs_function>
    </channel>
  </flight_control>

  <external_reactions>
    <force name="thrust" frame="BODY">
      <function>
        <product>
          <value>0.01497161</value> <!-- D⁴, and newtons to pounds -->
          <property>fcs/density</property>
          <sum>
            <product> <value>0.09357</value> <property>fcs/revolutions</property> <property>fcs/revolutions</property> </product>
            <product> <value>-0.06044</value> <property>fcs/revolutions</property> <property>fcs/inflow</property> </product>
            <product> <value>-0.1079</value> <property>fcs/inflow</property> <property>fcs/inflow</property> </product>
          </sum>
        </product>
      </function>
      <location unit="M"> <x>0</x> <y>0</y> <z>0</z> </location>
      <direction> <x>1</x> <y>0</y> <z>0</z> </direction>
    </force>
    <moment name="torque" frame="BODY">
      <function>
        <product>
          <value>0.02495269</value> <!-- D⁵, and newton metres to pound feet -->
          <property>fcs/density</property>
          <sum>
            <product> <value>0.00523</value> <property>fcs/revolutions</property> <property>fcs/revolutions</property> </product>
            <product> <value>0.00497</value> <property>fcs/revolutions</property> <property>fcs/inflow</property> </product>
            <product> <value>-0.01664</value> <property>fcs/inflow</property> <property>fcs/inflow</property> </product>
          </sum>
        </product>
      </function>
      <direction> <x>-1</x> <y>0</y> <z>0</z> </direction>
    </moment>
  </external_reactions>

  <aerodynamics>
    <property value="0.043">aero/parasitic-drag</property>

    <!-- The share of the flow that is attached: a logistic step, of slope 50, at the stall angle. -->
    <function name="aero/attached">
      <quotient>
        <value>1</value>
        <sum>
          <value>1</value>
          <exp>
            <product>
              <value>50</value>
              <difference> <abs> <property>aero/alpha-rad</property> </abs> <value>0.26</value> </difference>
            </product>
          </exp>
        </sum>
      </quotient>
    </function>
    <function name="aero/sin-alpha"> <sin> <property>aero/alpha-rad</property> </sin> </function>
    <function name="aero/cos-alpha"> <cos> <property>aero/alpha-rad</property> </cos> </function>
    <function name="aero/wing-lift">
      <sum> <value>0.23</value> <product> <value>5.61</value> <property>aero/alpha-rad</property> </product> </sum>
    </function>
    <!-- The stalled part is a flat plate, whose force is normal to it. -->
    <function name="aero/plate">
      <product>
        <value>2</value>
        <difference> <value>1</value> <property>aero/attached</property> </difference>
        <property>aero/sin-alpha</property>
        <abs> <property>aero/sin-alpha</property> </abs>
      </product>
    </function>
    <function name="aero/lift">
      <sum>
        <product> <property>aero/attached</property> <property>aero/wing-lift</property> </product>
        <product> <value>7.95</value> <property>aero/ci2vel</property> <property>velocities/q-aero-rad_sec</property> </product>
        <product> <value>0.13</value> <property>fcs/elevator-rad</property> </product>
      </sum>
    </function>
    <function name="aero/drag">
      <sum>
        <property>aero/parasitic-drag</property>
        <product>
          <value>0.0232</value> <!-- 1/(π·e·AR), with e = 0.9 -->
          <property>aero/attached</property> <property>aero/wing-lift</property> <property>aero/wing-lift</property>
        </product>
        <product> <value>0.0135</value> <property>fcs/elevator-rad</property> </product>
      </sum>
    </function>
    <function name="aero/pitching">
      <sum>
        <value>0.0135</value>
        <product> <value>-2.74</value> <property>aero/alpha-rad</property> </product>
        <product> <value>-38.21</value> <property>aero/ci2vel</property> <property>velocities/q-aero-rad_sec</property> </product>
        <product> <value>-0.99</value> <property>fcs/elevator-rad</property> </product>
      </sum>
    </function>
    <function name="aero/side">
      <sum>
        <product> <value>-0.98</value> <property>aero/beta-rad</property> </product>
        <product> <value>0.075</value> <property>fcs/aileron-rad</property> </product>
        <product> <value>0.19</value> <property>fcs/rudder-rad</property> </product>
      </sum>
    </function>
    <function name="aero/rolling">
      <sum>
        <product> <value>-0.13</value> <property>aero/beta-rad</property> </product>
        <product> <value>-0.51</value> <property>aero/bi2vel</property> <property>velocities/p-aero-rad_sec</property> </product>
        <product> <value>0.25</value> <property>aero/bi2vel</property> <property>velocities/r-aero-rad_sec</property> </product>
        <product> <value>0.17</value> <property>fcs/aileron-rad</property> </product>
        <product> <value>0.0024</value> <property>fcs/rudder-rad</property> </product>
      </sum>
    </function>
    <function name="aero/yawing">
      <sum>
        <product> <value>0.073</value> <property>aero/beta-rad</property> </product>
        <product> <value>0.069</value> <property>aero/bi2vel</property> <property>velocities/p-aero-rad_sec</property> </product>
        <product> <value>-0.095</value> <property>aero/bi2vel</property> <property>velocities/r-aero-rad_sec</property> </product>
        <product> <value>-0.011</value> <property>fcs/aileron-rad</property> </product>
        <product> <value>-0.069</value> <property>fcs/rudder-rad</property> </product>
      </sum>
    </function>

    <axis name="X">
      <function name="aero/force/x">
        <product>
          <property>aero/qbar-area</property>
          <difference>
            <product> <property>aero/lift</property> <property>aero/sin-alpha</property> </product>
            <product> <property>aero/drag</property> <property>aero/cos-alpha</property> </product>
          </difference>
        </product>
      </function>
    </axis>
    <axis name="Y">
      <function name="aero/force/y">
        <product> <property>aero/qbar-area</property> <property>aero/side</property> </product>
      </function>
    </axis>
    <axis name="Z">
      <function name="aero/force/z">
        <product>
          <value>-1</value>
          <property>aero/qbar-area</property>
          <sum>
            <product> <property>aero/lift</property> <property>aero/cos-alpha</property> </product>
            <product> <property>aero/drag</property> <property>aero/sin-alpha</property> </product>
            <property>aero/plate</property>
          </sum>
        </product>
      </function>
    </axis>
    <axis name="ROLL">
      <function name="aero/moment/roll">
        <product>
          <property>aero/qbar-area</property> <property>metrics/bw-ft</property> <property>aero/rolling</property>
        </product>
      </function>
    </axis>
    <axis name="PITCH">
      <function name="aero/moment/pitch">
        <product>
          <property>aero/qbar-area</property> <property>metrics/cbarw-ft</property> <property>aero/pitching</property>
        </product>
      </function>
    </axis>
    <axis name="YAW">
      <function name="aero/moment/yaw">
        <product>
          <property>aero/qbar-area</property> <property>metrics/bw-ft</property> <property>aero/yawing</property>
        </product>
      </function>
    </axis>
  </aerodynamics>
</fdm_config>
